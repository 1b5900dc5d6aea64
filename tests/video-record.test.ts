// hydra_record, read back by ffmpeg.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { Deck, isAlive, until } from "./support/deck.ts";
import { accepted, refused, write } from "./support/hydra.ts";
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

test("recording", async (t) => {
  const deck = await Deck.start(t);
  const record = (args = {}) => accepted(deck.call("hydra_record", args));
  const resize = (width, height) => accepted(deck.call("hydra_transport", { width, height }));
  const recorded = (seconds: number) => until(async () => (await record()).seconds >= seconds);
  await resize(160, 90);
  await write(deck, "card", TEST_CARD);

  await t.test("keeps the picture's colours, for as long as was asked", async () => {
    assert.equal((await record()).recording, false);
    const { path } = await record({ action: "start", name: "-Première 100%d", seconds: 1.5 });
    assert.equal(dirname(path), join(deck.home, "recordings"));
    assert.match(basename(path), /^\d{8}T\d{6}Z--Première 100%d\.mp4$/);
    await until(async () => !(await record()).recording);
    const { seconds, sound, ended_early } = await record();
    assert.deepEqual([seconds, sound, ended_early], [1.5, false, undefined]);
    const { video, audio } = probe(path);
    assert.deepEqual([video.width, video.height, video.color_space], [160, 90, "bt709"]);
    for (const { duration } of [video, audio]) assert.ok(Math.abs(+duration - 1.5) < 0.1, duration);
    assertNear(quartersOf(decode(path), 160, 90), QUARTERS, 4);
  });

  await t.test("has the sound that the deck hears, in step with the picture", async () => {
    const file = join(deck.folder, "tone.wav");
    ffmpeg("-f", "lavfi", "-i", "aevalsrc=0.5*sin(2*PI*220*t):d=1:s=44100", file);
    await write(deck, "card", "a.setSmooth(0); solid(() => (a.fft[0] > 0.1 ? 1 : 0)).out()");
    const { path } = await record({ action: "start" });
    await recorded(0.5);
    await accepted(deck.call("hydra_audio", { file }));
    await recorded((await record()).seconds + 1.5);
    assert.equal((await record({ action: "stop" })).sound, true);
    await accepted(deck.call("hydra_audio", { enable: false }));
    await write(deck, "card", TEST_CARD);

    const samples = samplesOf(path);
    const onset = samples.findIndex((sample) => sample > 0.1);
    const pitch = hertz(samples.subarray(onset, onset + 48_000));
    assert.ok(Math.abs(pitch - 220) <= 3, `${pitch} Hz`);
    const reds = ffmpeg(
      "-i",
      path,
      ..."-vf fps=100,scale=1:1 -pix_fmt gray -f rawvideo -".split(" "),
    );
    const [heard, seen] = [onset / 48_000, reds.findIndex((level) => level > 30) / 100];
    // A busy machine shows the picture late, but nothing makes it early.
    const isInStep = seen > heard - 0.3 && seen < heard + 1.5;
    assert.ok(heard > 0.4 && isInStep, `heard at ${heard}, seen at ${seen}`);
    t.diagnostic(`heard at ${heard} s, seen at ${seen} s`);
  });

  await t.test("fits a new canvas size between bars", async () => {
    const { path } = await record({ action: "start" });
    await refused("already_recording", deck.call("hydra_record", { action: "start" }));
    await resize(101, 101);
    await recorded((await record()).seconds + 1);
    assert.equal((await record({ action: "stop" })).recording, false);
    const last = decode(path).subarray(-160 * 90 * 3);
    assertNear(quartersOf(last, 160, 90), QUARTERS, 6);
    assertNear([[...last.subarray(0, 3)]], [[0, 0, 0]], 3);
  });

  await t.test("leaves a file that plays when ffmpeg is killed, and says so", async () => {
    const { path, pid, size } = await record({ action: "start" });
    await recorded(3);
    await until(() => probe(path).seconds > 2);
    process.kill(pid, "SIGKILL");
    await until(async () => !(await record()).recording);
    assert.match((await record()).ended_early, /ffmpeg/);
    const { video, seconds } = probe(path);
    assert.deepEqual([video.width, size.width], [102, 102]);
    assert.ok(seconds > 1.5, `${seconds} s`);
    assertNear(quartersOf(decode(path), 102, 102), QUARTERS, 4);
  });

  for (const ending of ["kill", "stop"] as const) {
    await t.test(`leaves all of the file after the deck's ${ending}`, async () => {
      const { path, pid } = await record({ action: "start" });
      await recorded(1);
      await deck[ending]();
      await until(() => !isAlive(pid));
      assert.ok(probe(path).seconds >= 0.95);
      await deck.start();
      const { alerts } = await deck.call("show_health");
      const told = alerts.find(({ code }: { code: string }) => code === "recording_stopped")?.say;
      assert.equal(told, ending === "kill" ? `${path} ended with the last deck` : undefined);
    });
  }

  await t.test("takes a name, never a path", async () => {
    for (const name of ["../a", "a\\b", "concat:a", "a\nb"]) {
      await refused("bad_arguments", deck.call("hydra_record", { action: "start", name }));
    }
  });
});

test("a missing or broken ffmpeg is named, and leaves no file", async (t) => {
  const deck = new Deck(t);
  const folder = (deck.env.HYDRA_DECK_FFMPEG_DIR = join(deck.folder, "bin"));
  await deck.start();
  const start = () => deck.call("hydra_record", { action: "start" });
  assert.match((await refused("not_installed", start())).hint, /install.* .*ffmpeg/i);
  assert.match((await deck.cli(["doctor"])).stdout, /^note +ffmpeg .*not found.*install/m);
  if (process.platform === "win32") return;

  mkdirSync(folder);
  const script = "#!/bin/sh\necho Unknown encoder >&2; exit 1";
  writeFileSync(join(folder, "ffmpeg"), script, { mode: 0o755 });
  assert.match((await refused("not_recording", start())).say, /Unknown encoder/);
  assert.deepEqual(readdirSync(join(deck.home, "recordings")), []);

  for (const program of ["ffmpeg", "ffprobe"])
    writeFileSync(join(folder, program), "#!/bin/sh\necho ffmpeg version 4.4.2", { mode: 0o755 });
  assert.match((await deck.cli(["doctor"])).stdout, /^note +ffmpeg .*4\.4\.2 is too old/m);
});
