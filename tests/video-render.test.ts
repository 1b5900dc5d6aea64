// `render` to video files, read back by ffprobe and ffmpeg.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { Deck } from "./support/deck.ts";
import { tone, wav } from "./support/inputs.ts";
import {
  ffmpeg,
  hertz,
  samplesOf,
  assertNear,
  decode,
  probe,
  QUARTERS,
  quartersOf,
  TEST_CARD,
} from "./support/video.ts";

function withSketch(t: TestContext, code: string) {
  const deck = new Deck(t);
  writeFileSync(join(deck.folder, "set.js"), code);
  const run = (name: string, options: string, env = {}) =>
    deck.cli(["render", "set.js", `--output=${name}`, ...options.split(" ")], { env });
  const render = async (name: string, options: string) => {
    const { code, stderr } = await run(name, options);
    assert.equal(code, 0, stderr);
    return join(deck.folder, name);
  };
  return { deck, run, render };
}

const FORMATS = [
  { name: "-a 100%d é.MP4", codec: "h264", levels: 3 },
  { name: "a.mov", codec: "prores", levels: 2 },
  { name: "hap.mov", options: " --codec hap", codec: "hap", levels: 6 },
  { name: "hap q.mov", options: " --codec HAP-Q", codec: "hap", levels: 4 },
  { name: "a.webm", codec: "vp9", levels: 3 },
  { name: "a.gif", codec: "gif", levels: 3 },
];

for (const { name, options = "", codec, levels } of FORMATS) {
  test(`${name} has every frame in its place, in the right colours`, async (t) => {
    // The last quarter grows lighter by 10 levels a frame.
    const ramp =
      "solid(1, 1, 1).mask(shape(4, 0.3, 0).scroll(-0.25, -0.25)), () => time * 250 / 255";
    const { render } = withSketch(t, TEST_CARD.replace("card().out", `card().add(${ramp}).out`));
    const path = await render(name, `--size 64x48 --fps 25 --seconds 0.4${options}`);
    const { video, audio, seconds } = probe(path);
    assert.deepEqual(
      [video.codec_name, video.width, video.height, video.nb_read_frames, seconds, audio],
      [codec, 64, 48, "10", 0.4, undefined],
    );
    const rgb = decode(path);
    for (let frame = 0; frame < 10; frame++) {
      const expected = QUARTERS.with(3, Array(3).fill(138 + 10 * frame));
      assertNear(quartersOf(rgb.subarray(frame * 64 * 48 * 3), 64, 48), expected, levels);
    }
  });
}

test("two renders of one sketch are identical", async (t) => {
  const { render } = withSketch(t, "osc(9, 0.4, 1).modulate(noise(3)).blend(o0, 0.6).out()");
  const options = "--size 96x54 --fps 29.97 --frames 20";
  const paths = [await render("1.mp4", options), await render("2.mp4", options)];
  assert.deepEqual(readFileSync(paths[0]), readFileSync(paths[1]));
  assert.equal(probe(paths[0]).video.r_frame_rate, "2997/100");
});

test("odd sizes and 8K's width are kept exactly", async (t) => {
  const { render } = withSketch(t, TEST_CARD);
  for (const [name, width, height] of [
    ["odd.mp4", 101, 51],
    ["odd.mov", 101, 51],
    ["odd.webm", 101, 51],
    ["wide.mp4", 8192, 32],
  ] as const) {
    const path = await render(name, `--size ${width}x${height} --frames 2`);
    const { video } = probe(path);
    assert.deepEqual([video.width, video.height, video.nb_read_frames], [width, height, "2"]);
    assertNear(quartersOf(decode(path), width, height), QUARTERS, 4);
  }
});

test("--audio drives a.fft, sets the length, and goes into the file", async (t) => {
  const { deck, run, render } = withSketch(t, "solid(() => (a.fft[0] > 0.1 ? 1 : 0)).out()");
  const lateTone = "aevalsrc=0.5*sin(2*PI*220*t)*gte(t\\,0.5):d=1:s=44100";
  ffmpeg("-f", "lavfi", "-i", lateTone, "-f", "wav", `file:${join(deck.folder, "-a:b.wav")}`);
  const options = "--size 16x16 --fps 10 --audio=-a:b.wav";
  for (const [name, codec] of [
    ["a.mp4", "aac"],
    ["a.mov", "pcm_s24le"],
    ["a.webm", "opus"],
  ]) {
    const path = await render(name, options);
    const { video, audio, seconds } = probe(path);
    assert.deepEqual([video.nb_read_frames, audio.codec_name], ["10", codec]);
    assert.ok(Math.abs(seconds - 1) < 0.03, `${seconds} s`);
    const reds = decode(path).filter((_, index) => index % (16 * 16 * 3) === 0);
    assert.equal([...reds].map((red) => (red > 127 ? 1 : 0)).join(""), "0000011111");
    const samples = samplesOf(path);
    assert.ok(samples.subarray(0, 22_000).every((sample) => Math.abs(sample) < 0.01));
    assert.ok(Math.abs(hertz(samples.subarray(24_000, 48_000)) - 220) <= 4);
  }
  for (const seconds of [0.3, 2]) {
    const { video, audio } = probe(
      await render(`${seconds}.mov`, `${options} --seconds ${seconds}`),
    );
    assert.deepEqual([+video.duration, +audio.duration], [seconds, seconds]);
  }
  assert.equal(probe(await render("a.gif", options)).video.nb_read_frames, "10");
  const { code, stderr } = await run("b.mp4", "--audio set.js");
  assert.equal(code, 2);
  assert.match(stderr, /set\.js holds no sound/);
});

test("the length comes from the sound itself, whatever its file states", async (t) => {
  const { deck, run, render } = withSketch(t, "osc().out()");
  const make = (name: string, options: string) =>
    ffmpeg(...`-f lavfi -i ${options}`.split(" "), join(deck.folder, name));
  // With no header, an MP3's length is guessed from its first frames, which here are the largest.
  make("vbr.mp3", "anoisesrc=d=3,volume=lt(t\\,1):eval=frame -q:a 2 -write_xing 0");
  make("film.mkv", "color=s=16x16:d=5 -itsoffset 1 -f lavfi -i sine=d=3:r=96000 -c:a flac");
  for (const name of ["vbr.mp3", "film.mkv"]) {
    const path = await render(`${name}.mov`, `--size 16x16 --fps 5 --audio ${name}`);
    const { video, audio } = probe(path);
    assert.deepEqual([video.nb_read_frames, +audio.start_time, +audio.duration], ["15", 0, 3]);
  }

  const unknownCodec = wav(48_000, 1, 1, tone(220));
  unknownCodec.writeUInt16LE(0x7777, 20);
  writeFileSync(join(deck.folder, "locked.wav"), unknownCodec);
  const { code, stderr } = await run("a.png", "--audio locked.wav");
  assert.equal(code, 2, stderr);
  assert.match(stderr, /locked\.wav holds no sound/);
});

test("no file is replaced unasked", async (t) => {
  const { deck, run, render } = withSketch(t, "osc().out()");
  for (const name of ["old.mp4", "old.png"]) {
    const path = join(deck.folder, name);
    writeFileSync(path, "precious");
    const { code, stderr } = await run(name, "--size 16x16 --frames 1");
    assert.deepEqual([code, readFileSync(path, "utf8")], [2, "precious"]);
    assert.match(stderr, /exists.*--overwrite/);
    assert.equal(probe(await render(name, "--size 16x16 --frames 1 --overwrite")).video.width, 16);
  }
});

test("what cannot be rendered is named, and leaves no file", async (t) => {
  const { deck, run } = withSketch(t, "setResolution(30, 20); osc().out()");
  for (const [name, options, fault, env] of [
    ["a.mp4", "--fps 30", /needs a length/],
    ["a.mp4", "--frames 1 --codec hap", /--codec hap needs a \.mov/],
    ["a.mov", "--frames 1 --codec hap", /divide by 4; use --size 32x20/],
    ["a.gif", "--frames 1 --fps 60", /at most 50/],
    [
      "a.mp4",
      "--frames 1",
      /ffmpeg was not found\. Install/,
      { HYDRA_DECK_FFMPEG_DIR: deck.folder },
    ],
  ] as [string, string, RegExp, object?][]) {
    const { code, stderr } = await run(name, options, env);
    assert.equal(code, 2, stderr);
    assert.match(stderr, fault);
  }
  const written = readdirSync(deck.folder).filter((name) => /^a\.|\.part$/.test(name));
  assert.deepEqual(written, []);
});
