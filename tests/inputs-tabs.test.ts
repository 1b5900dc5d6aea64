// The deck's inputs reach a tab, and a tab's microphone reaches the deck.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Deck, until } from "./support/deck.ts";
import { accepted, write } from "./support/hydra.ts";
import { countingVideo, shrink, tone, turns, wav } from "./support/inputs.ts";
import { newProfile, openPage } from "./support/page.ts";

test("a tab plays sound, knobs, MIDI, video and imports as the engine does", async (t) => {
  const deck = await shrink(await Deck.start(t));
  const media = join(deck.home, "media");
  writeFileSync(join(media, "low.wav"), wav(48_000, 1, 1, tone(93.75)));
  writeFileSync(join(media, "lib.js"), "export const paint = (...rgb) => solid(...rgb).out()");
  countingVideo(join(media, "clip.webm"), 10, "10", "-c:v libvpx-vp9 -pix_fmt yuv420p".split(" "));
  await openPage(await newProfile(t), deck);
  const code = `const { paint } = await import("lib.js")
    paint(() => +(a.fft[0] > 0.3), knob("k", 0), midiIn.cc(1))`;
  await write(deck, "a", code);
  await accepted(deck.call("hydra_audio", { file: "low.wav", cutoff: 1, bins: 6 }));
  await accepted(deck.call("hydra_knob", { name: "k", value: 0.4, glide: 0.2 }));
  await accepted(deck.call("hydra_midi", { send: [0xb0, 1, 127] }));
  await turns(deck, "ff66ff");

  await write(deck, "a", "src(s0).scale(1, 1, 9, 0.5, 1).thresh(0.1, 0).out()");
  await accepted(deck.call("hydra_source", { slot: "s0", kind: "video", target: "clip.webm" }));
  await turns(deck, "ffffff");
  assert.equal((await deck.call("hydra_look")).surface, "tab");
});

test("a tab's microphone and camera are used once they are allowed", async (t) => {
  const deck = await shrink(await Deck.start(t));
  const fakes = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
  const profile = await newProfile(t, [...fakes, "--autoplay-policy=no-user-gesture-required"]);
  const page = await openPage(profile, deck);
  await accepted(deck.call("hydra_audio", { tab: true }));
  await until(async () => (await deck.call("hydra_audio")).status === "live");
  const camera = await accepted(deck.call("hydra_source", { slot: "s0", kind: "cam" }));
  assert.match(camera.status, /^(live|pending_permission)$/);
  await until(async () => (await deck.call("hydra_state")).tabs[0].sources[0]?.live);
  await page.close();
  await until(async () => (await deck.call("hydra_audio")).status === "no_tab");
});
