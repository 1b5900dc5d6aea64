// Sound in: the same numbers as browser Hydra, and a truthful status.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bootHydra, launchChromium, newStockPage } from "./support/browser.ts";
import { assertPlays, assertRefused } from "./support/check.ts";
import { type Answer, Deck, until } from "./support/deck.ts";
import { accepted, refused, write } from "./support/hydra.ts";
import { renderFrames, shrink, tone, turns, wav } from "./support/inputs.ts";

const FPS = 60;
const FRAMES = 110;

/** A kick twice a second, a sweep on the left, and bursts of noise on the right. */
function music(): (time: number, channel: number) => number {
  let seed = 1;
  return (time, channel) => {
    const noise = (seed = (seed * 48271) % 2147483647) / 2 ** 30 - 1;
    const kick = Math.exp(-14 * (time % 0.5)) * (tone(60)(time) + 0.25 * noise);
    return kick + (channel ? 0.04 * noise * Math.floor(time % 2) : 0.2 * tone(3000 * time)(time));
  };
}

/** Hydra's own analyser, with the file in place of the microphone. Runs in the page. */
async function listenInBrowser([file, rate, setUp, fps, frames]) {
  const context = new OfflineAudioContext(1, 2 * rate, rate);
  const source = context.createBufferSource();
  source.buffer = await context.decodeAudioData(Uint8Array.fromBase64(file).buffer);
  context.createMediaStreamSource = () => source;
  navigator.mediaDevices.getUserMedia = async () => ({});
  window.AudioContext = function () {
    return context;
  };
  stock.boot({ width: 8, height: 8 }, false);
  await stock.run(setUp);
  const rows = [];
  let heard = 0;
  window.a.meyda._m.spn.addEventListener("audioprocess", () => {
    heard += 512;
    while (rows.length < frames && Math.round(((rows.length + 1) * rate) / fps) < heard + 512) {
      stock.tick(1, 1000 / fps);
      rows.push(window.numbers());
    }
  });
  source.start();
  await context.startRendering();
  return rows;
}

/** Each number as one pixel of 24 bits. */
const SHOW_NUMBERS = `
  update = () => {
    const words = numbers().map((number) => Math.round(number * 1e5))
    const data = words.flatMap((word) => [word >> 16, word >> 8, word, 255])
    s0.tex = hydraSynth.regl.texture({ shape: [words.length, 1], data })
  }
  src(s0).out()`;

test("a.fft, a.vol, a1() and onBeat match Meyda in Chromium", async (t) => {
  const deck = new Deck(t);
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await newStockPage(browser);
  for (const [rate, channels, tuning] of [
    [48_000, 2, ""],
    [44_100, 1, "a.setBins(24); a.setSmooth(0); a.setCutoff(0); a.setScale(1)"],
    [
      44_100,
      2,
      "a.setSmooth(0.8); a.setBins(7); a.setCutoff(1); a.settings[2].scale = 3; a.show()",
    ],
  ] as const) {
    const file = wav(rate, channels, 2, music());
    const setUp = `${tuning}; let beats = 0; a.onBeat = () => beats++; a.beat.threshold = 25
      numbers = () => [beats, a.vol, a1(2, 0.5)(), ...a.fft]`;
    await bootHydra(page, { width: 8, height: 8 });
    const given = [file.toString("base64"), rate, setUp, FPS, FRAMES];
    const theirs = await page.evaluate(listenInBrowser, given);

    writeFileSync(join(deck.folder, "-música 1.wav"), file);
    const options = ["--fps", `${FPS}`, "--frames", `${FRAMES}`, "--audio=-música 1.wav"];
    const ours = await renderFrames(deck, setUp + SHOW_NUMBERS, [theirs[0].length, 1], options);
    const errors = theirs.flatMap((row, frame) =>
      row.map((number, at) => Math.abs(number - ours[frame].readUIntBE(4 * at, 3) / 1e5)),
    );
    t.diagnostic(`${rate} Hz: largest difference ${Math.max(...errors)} in ${errors.length}`);
    assert.equal(theirs.length, FRAMES);
    assert.ok(theirs.at(-1)[0] >= 3, "the music has beats");
    assert.ok(Math.max(...errors) < 2e-3, `${Math.max(...errors)}`);
  }
});

/** The first report that is as wanted. */
async function hears(deck: Deck, isWanted: (report: Answer) => boolean): Promise<Answer> {
  let report: Answer;
  await until(async () => isWanted((report = await accepted(deck.call("hydra_audio")))));
  return report;
}

test("hydra_audio plays a file, tunes a.fft, and reports what it hears", async (t) => {
  const deck = await shrink(await Deck.start(t));
  const audio = (args = {}) => accepted(deck.call("hydra_audio", args));
  const media = (name: string, bytes: Buffer | string) =>
    writeFileSync(join(deck.home, "media", name), bytes);
  media("low.wav", wav(48_000, 2, 1, tone(93.75)));
  media("high.wav", wav(22_050, 1, 1, tone(8000)));
  media("nothing.wav", wav(48_000, 1, 1, tone(0)));
  media("notes.wav", "words");
  const off = await audio();
  assert.deepEqual([off.status, off.fft], ["off", [0, 0, 0, 0]]);
  await write(deck, "a", "solid(() => +(a.fft[0] > 0.3), () => +(a.fft.at(-1) > 0.3), 1).out()");

  await audio({ file: "low.wav", bins: 6, cutoff: 1 });
  const low = await hears(deck, ({ fft }) => fft[0] > 0.3);
  assert.deepEqual([low.status, low.peak_db, low.fft.length, low.cutoff], ["live", -6, 6, 1]);
  assert.ok(Math.abs(low.rms_db + 9) < 0.3, JSON.stringify(low));
  await turns(deck, "ff00ff");
  for (const file of ["none.wav", "notes.wav", "../operator.key"])
    await refused("bad_file", deck.call("hydra_audio", { file }));
  await refused("bad_arguments", deck.call("hydra_audio", { file: "low.wav", tab: true }));

  await deck.kill();
  await deck.start();
  assert.deepEqual([(await audio()).name, (await audio()).bins], [low.name, 6]);
  await turns(deck, "ff00ff");

  await audio({ file: "nothing.wav" });
  await hears(deck, ({ status }) => status === "silent");
  await turns(deck, "0000ff");
  await audio({ file: "high.wav", loop: false, seek: 0.2 });
  assert.equal((await hears(deck, ({ status }) => status === "ended")).rate, 48_000);
  assert.equal((await audio({ tab: true })).status, "no_tab");
  await audio({ file: "low.wav" });
  await turns(deck, "ff00ff");
  assert.equal((await audio({ enable: false })).status, "off");
  await turns(deck, "0000ff");
});

test("a device is heard, reported lost, and heard again when it is back", async (t) => {
  const deck = new Deck(t);
  // ALSA's file plug-in stands in for a card, and a pipe gives it its pace.
  const pipe = join(deck.folder, "card");
  const card = `type file; slave.pcm null; file "/dev/null"; infile "${pipe}"`;
  writeFileSync(
    join(deck.folder, ".asoundrc"),
    `pcm.desk { ${card}; hint.description "Stage Desk" }`,
  );
  execFileSync("mkfifo", [pipe]);
  const sine = "-loglevel error -re -f lavfi -i sine=440:r=48000 -ac 2 -f f32le -".split(" ");
  const desk = spawn("ffmpeg", sine, { stdio: ["ignore", openSync(pipe, "r+"), "inherit"] });
  t.after(() => desk.kill("SIGKILL"));
  await deck.start();
  const audio = (args = {}) => accepted(deck.call("hydra_audio", args));
  const { devices, devices_error } = await audio();
  if (process.platform !== "linux" || /built without/.test(devices_error))
    return t.skip("needs a Linux build with the devices feature");

  assert.ok(devices.includes("Stage Desk"), `${devices}`);
  const absent = await refused("no_device", deck.call("hydra_audio", { device: "other" }));
  assert.deepEqual(absent.devices, devices);
  await audio({ device: "stage DESK" });
  const heard = await hears(deck, ({ vol }) => vol > 1);
  assert.deepEqual([heard.status, heard.name], ["live", "Stage Desk"]);
  assert.ok(heard.peak_db < -10, JSON.stringify(heard));
  desk.kill("SIGSTOP");
  await until(async () => (await audio()).status === "lost");
  await hears(deck, ({ vol }) => vol === 0);
  desk.kill("SIGCONT");
  await until(async () => (await audio()).status === "live");
});

test("what a block sets on `a` ends with it, and the dry run tries onBeat", async (t) => {
  const deck = await shrink(await Deck.start(t));
  const bins = async () => (await deck.call("hydra_audio")).bins;
  writeFileSync(join(deck.home, "media", "low.wav"), wav(48_000, 1, 1, tone(93.75)));
  await deck.call("hydra_audio", { file: "low.wav", bins: 6 });
  // hydra-synth throws on each frame with more than 24 bins.
  await write(deck, "a", "a.setBins(32); a.show(); solid(() => +(a.fft[0] > 0)).out()");
  await turns(deck, "ff0000");
  assert.equal(await bins(), 32);
  await write(deck, "a", "solid().out()");
  assert.equal(await bins(), 6);
  await assertRefused(deck, "a.onBeat = () => flsh()", { at: "1:18", says: /flsh/ });
  await assertRefused(deck, "a.setSmooth('much')", { kind: "argument" });
  await assertPlays(deck, "a.onBeat = function () { this.vol }");
});
