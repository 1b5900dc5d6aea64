// Video, cameras and the screen on the engine, through ffmpeg.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertRefused } from "./support/check.ts";
import { Deck, until } from "./support/deck.ts";
import { accepted, colour, colourOf, refused, serve, write } from "./support/hydra.ts";
import { countingVideo, GREY_STEP, renderFrames, shrink, turns } from "./support/inputs.ts";
import { assertNear, ffmpeg } from "./support/video.ts";

const H264 = "-c:v libx264 -crf 5 -g 8 -bf 2 -pix_fmt yuv420p".split(" ");
const LOSSLESS = ["-c:v", "ffv1"];
const NO_FFMPEG = { HYDRA_DECK_FFMPEG_DIR: "/nowhere" };

const count = (length: number, frame: (index: number) => number) =>
  Array.from({ length }, (_, index) => frame(index));

test("a render shows exactly the frame that is due", async (t) => {
  const deck = new Deck(t);
  countingVideo(join(deck.folder, "-y é%d.mp4"), 20, "30000/1001", H264);
  countingVideo(join(deck.folder, "concat:a.mkv"), 20, "30", LOSSLESS);
  const sound = "-itsoffset -0.1 -f lavfi -i sine=d=1".split(" ");
  countingVideo(join(deck.folder, "late.mkv"), 5, "30", [...sound, ...LOSSLESS, "-c:a", "flac"]);
  const [mp4, mkv] = ['"-y é%d.mp4"', '"./concat:a.mkv"'];
  const seekAt5 = "let n = 0; update = () => { if (++n == 5) s0.src.currentTime = 0.5 }";
  for (const [code, fps, expected] of [
    [`s0.initVideo(${mp4})`, 30000 / 1001, count(45, (n) => n % 20)],
    [`s0.initVideo(${mp4}, { seek: 11.011 / 30 })`, 30000 / 1001, count(12, (n) => (n + 11) % 20)],
    [`s0.initVideo(${mkv}, { speed: 0.5, seek: 0.1 })`, 30, count(9, (n) => 3 + (n >> 1))],
    [`s0.initVideo(${mkv}, { speed: 3, loop: false })`, 30, count(12, (n) => Math.min(3 * n, 19))],
    ["s0.initVideo('late.mkv', { seek: 0.1 })", 30, count(12, (n) => (n + 3) % 5)],
    [`s0.initVideo(${mkv})`, 10, count(16, (n) => (3 * n) % 20)],
    [`s0.initVideo(${mkv}); ${seekAt5}`, 30, [0, 1, 2, 3, 15, 16, 17, 18, 19, 0]],
  ] as const) {
    const options = ["--fps", `${fps}`, "--frames", `${expected.length}`];
    const frames = await renderFrames(deck, `${code}; src(s0).out()`, [1, 2], options);
    const shown = frames.map((frame) => Math.round(frame[1] / GREY_STEP));
    assert.deepEqual(shown, expected, code);
    assert.ok(frames[0][4] > 240 && frames[0][5] < 15, "red is at the bottom");
  }
});

test("a phone's upright video is upright, and a WebM keeps its transparency", async (t) => {
  const deck = new Deck(t);
  const [flat, phone] = ["flat.mp4", "phone.mov"].map((name) => join(deck.folder, name));
  countingVideo(flat, 2, "30", H264);
  const bytes = readFileSync(flat);
  // The track's matrix, as a phone that is held upright writes it.
  const quarterTurn = Buffer.from(Int32Array.of(0, 1 << 16, 0, -1 << 16, 0).buffer).swap32();
  quarterTurn.copy(bytes, bytes.indexOf("tkhd") + 44);
  writeFileSync(phone, bytes);
  const turned = "s0.initVideo('phone.mov'); src(s0).out()";
  const [frame] = await renderFrames(deck, turned, [2, 1], ["--frames", "1"]);
  assert.ok(frame[0] > 240 && frame[4] < 15, "red is on the left");
  await deck.start();
  await shrink(deck);
  const held = deck.call("hydra_source", { slot: "s0", kind: "video", target: phone });
  assert.deepEqual((await accepted(held)).size, { width: 32, height: 64 });

  for (const codec of ["libvpx", "libvpx-vp9"]) {
    const halfRed = "-f lavfi -i color=red@0.5:16x16:d=0.2,format=yuva420p -auto-alt-ref 0";
    ffmpeg(...halfRed.split(" "), "-c:v", codec, join(deck.folder, `${codec}.webm`));
    const code = `s0.initVideo("${codec}.webm"); solid(0, 0, 1).layer(src(s0)).out()`;
    const [mixed] = await renderFrames(deck, code, [1, 1], ["--frames", "1"]);
    assertNear([[...mixed.subarray(0, 3)]], [[127, 0, 128]], 6);
  }
});

test("hydra_source plays, holds and seeks a video, which goes on through edits", async (t) => {
  const deck = await shrink(await Deck.start(t));
  countingVideo(join(deck.home, "media", "clip.mkv"), 30, "10", LOSSLESS);
  const video = (more = {}) =>
    deck.call("hydra_source", { slot: "s1", kind: "video", target: "clip.mkv", ...more });
  const frame = async () => {
    const look = await deck.call("hydra_look", { max_width: 32 });
    return parseInt(colourOf(look, 0.5, 0.2).slice(0, 2), 16) / GREY_STEP;
  };
  await write(deck, "a", "src(s1).out()");
  const held = await accepted(video({ speed: 0, seek: 1.2, look: true }));
  assert.deepEqual(
    [held.status, held.size, held.duration, colourOf(held, 0.5, 0.2)],
    ["live", { width: 64, height: 32 }, 3, "606060"],
  );
  await accepted(video({ speed: 0, seek: 2.5 }));
  await until(async () => (await frame()) === 25);
  await accepted(video());
  await until(async () => (await frame()) < 10);
  await accepted(video({ speed: 4, loop: false }));
  await until(async () => (await frame()) === 29);

  await write(deck, "a", "s1.initVideo('clip.mkv', { loop: false, speed: 0 }); src(s1).out()");
  assert.equal(await frame(), 29);
  await accepted(video({ speed: 0, seek: 0.7 }));
  await deck.kill();
  await deck.start();
  assert.equal(await frame(), 7);
  await accepted(deck.call("hydra_hush"));
  assert.deepEqual((await deck.call("hydra_state")).sources, []);
});

test("a video from a URL plays offline, and nothing but video is opened", async (t) => {
  const deck = await shrink(await Deck.start(t));
  const path = join(deck.folder, "clip.mp4");
  countingVideo(path, 4, "30", H264);
  const playlist = `ffconcat version 1.0\nfile '${path}'\n`;
  let requests = 0;
  const url = await serve(t, (request, response) => {
    requests++;
    response.end(request.url === "/clip" ? readFileSync(path) : playlist);
  });
  await write(
    deck,
    "a",
    `s0.initVideo("${url}/clip"); src(s0).scale(1, 1, 9, 0.5, 1).thresh(0.1, 0).out()`,
  );
  assert.equal(await colour(deck), "ffffff");
  await deck.stop();
  await deck.start();
  assert.deepEqual([await colour(deck), requests], ["ffffff", 1]);

  writeFileSync(join(deck.folder, "list.mp4"), playlist);
  writeFileSync(join(deck.folder, "torn.mp4"), readFileSync(path).subarray(0, 200));
  for (const [target, says] of [
    [`${url}/list.mp4`, /not a video/],
    ["~/list.mp4", /not a video/],
    ["~/torn.mp4", /damaged/],
    ["../operator.key", /only the media/],
    [`concat:${path}`, /not supported/],
    ["-i", /cannot open/],
  ] as const)
    await assertRefused(deck, `s1.initVideo("${target}")`, { kind: "load", says });
  await assertRefused(deck, `s1.initVideo("${path}", { speed: -1 })`, { says: /from 0 to 16/ });
});

test("a missing ffmpeg or device is named, and the slot stays as it was", async (t) => {
  const deck = await shrink(await Deck.start(t, NO_FFMPEG));
  countingVideo(join(deck.home, "media", "clip.mkv"), 2, "10", LOSSLESS);
  for (const kind of ["video", "cam", "screen"]) {
    const target = kind === "video" ? "clip.mkv" : "";
    const { say } = await refused(
      "not_live",
      deck.call("hydra_source", { slot: "s0", kind, target }),
    );
    assert.match(say, /was not found\. Install it/, kind);
  }
  assert.deepEqual((await deck.call("hydra_state")).sources, []);
  const { warnings } = await write(deck, "a", "s0.initCam(); solid(0, 1).add(s0).out()");
  assert.match(warnings[0].message, /initCam has no picture/);
  assert.equal(await colour(deck), "00ff00");
});

const ON_LINUX = { skip: process.platform !== "linux" && "needs Xvfb" };

test("the screen is captured from Xvfb, and its loss is reported", ON_LINUX, async (t) => {
  const options = "-displayfd 1 -screen 0 160x120x24 -wr -nolisten tcp -nocursor".split(" ");
  const server = spawn("Xvfb", options, { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => server.kill());
  const env = {
    DISPLAY: `:${parseInt((await once(server.stdout, "data"))[0])}`,
    WAYLAND_DISPLAY: "",
  };
  const deck = await shrink(await Deck.start(t, env));
  const [frame] = await renderFrames(
    deck,
    "s0.initScreen(); src(s0).out()",
    [8, 8],
    ["--frames", "1"],
  );
  assert.equal(frame.subarray(0, 3).toString("hex"), "ffffff");
  const preview = await deck.call("hydra_preview", { code: "s0.initScreen(); src(s0).out()" });
  assert.ok(preview.ok && preview.black, "trying code out films nothing");

  await write(deck, "a", "src(s2).scale(4, 1, 1, 0.2, 0.2).out()");
  const live = await accepted(deck.call("hydra_source", { slot: "s2", kind: "screen" }));
  assert.deepEqual([live.status, live.size], ["live", { width: 160, height: 120 }]);
  await turns(deck, "ffffff");
  const window =
    "-loglevel error -f lavfi -i color=blue:160x120,format=rgb24 -noborder -left 0 -top 0";
  const player = spawn("ffplay", window.split(" "), {
    env: { ...process.env, ...env, SDL_RENDER_DRIVER: "software" },
    stdio: "ignore",
  });
  t.after(() => player.kill("SIGKILL"));
  await turns(deck, "0000ff");

  server.kill();
  await until(async () => {
    await colour(deck);
    return (await deck.call("hydra_state")).sources[0].status === "failed";
  });
  const { warnings } = await deck.call("hydra_state");
  assert.match(JSON.stringify(warnings), /initScreen has no picture/);
});
