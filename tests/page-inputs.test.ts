// What reaches a sketch in a tab: sound, moving pictures, knobs, the mouse and the keys.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { Deck, until } from "./support/deck.ts";
import { accepted, colour, RED, refused, write } from "./support/hydra.ts";
import { countingVideo, shrink, tone, turns, wav } from "./support/inputs.ts";
import { hideablePage, newProfile, openPage, stageOf, tabs } from "./support/page.ts";

const FAKE_DEVICES = "--use-fake-device-for-media-stream";
const VP9 = "-c:v libvpx-vp9 -pix_fmt yuv420p".split(" ");
/** White where the bottom half of s0 is red. */
const SEES_RED = "src(s0).scale(1, 1, 9, 0.5, 1).thresh(0.1, 0).out()";

const smallDeck = async (t: TestContext) => shrink(await Deck.start(t));

async function hears(deck: Deck, status: RegExp): Promise<void> {
  let seen = "";
  const matches = async () => status.test((seen = (await deck.call("hydra_audio")).status));
  await until(matches, 15_000).catch(() => {});
  assert.match(seen, status);
}

/** The browser keeps a permission only while this session lasts. */
async function permit(page: Page, name: string, setting: string): Promise<void> {
  const { targetInfo } = await (
    await page.context().newCDPSession(page)
  ).send("Target.getTargetInfo");
  const browser = await page.context().browser()!.newBrowserCDPSession();
  const { browserContextId } = targetInfo;
  const wish = { permission: { name }, setting, browserContextId };
  await browser.send("Browser.setPermission", wish as never);
}

test("/?audio=1 makes the microphone the deck's sound, in a primary alone", async (t) => {
  const deck = await smallDeck(t);
  const sound = join(deck.folder, "low.wav");
  writeFileSync(sound, wav(48_000, 1, 4, tone(93.75)));
  const profile = await newProfile(t, [FAKE_DEVICES, `--use-file-for-fake-audio-capture=${sound}`]);
  await profile.grantPermissions(["microphone"]);
  await write(deck, "a", "solid(() => +(a.fft[0] > 0.1), 0, 1).out()");
  await openPage(profile, deck, { path: "/?audio=1&role=mirror", unlock: true });
  await turns(deck, "0000ff");
  assert.equal((await deck.call("hydra_audio")).status, "off");

  await openPage(profile, deck, { path: "/?audio=1" });
  await turns(deck, "ff00ff");
  await accepted(deck.call("hydra_audio", { enable: false }));
  await until(async () => (await tabs(deck))[1].microphone === "off");
  await turns(deck, "0000ff");
  // Nobody is being asked, so nobody may be told to answer.
  const again = await accepted(deck.call("hydra_audio", { tab: true }));
  assert.match(again.status, /^(opening|live|silent)$/);
});

test("a microphone is pending, then denied, and works as soon as it is allowed", async (t) => {
  const deck = await smallDeck(t);
  const page = await openPage(await newProfile(t, [FAKE_DEVICES]), deck);
  // A headless browser shows no prompt, so this holds the question open.
  await page.evaluate(`{
    const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    const answered = new Promise((done) => (window.answer = done));
    navigator.mediaDevices.getUserMedia = (wish) => answered.then(() => ask(wish));
  }`);
  await permit(page, "microphone", "prompt");
  await accepted(deck.call("hydra_audio", { tab: true }));
  await hears(deck, /pending_permission/);
  await permit(page, "microphone", "denied");
  await page.evaluate("answer()");
  await hears(deck, /denied/);
  await permit(page, "microphone", "granted");
  await hears(deck, /live|silent/);
});

test("a missing microphone is not called denied", async (t) => {
  const deck = await smallDeck(t);
  const profile = await newProfile(t, [FAKE_DEVICES]);
  await profile.grantPermissions(["microphone"]);
  const page = await openPage(profile, deck);
  await page.evaluate(
    `void (navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("", "NotFoundError")))`,
  );
  await accepted(deck.call("hydra_audio", { tab: true }));
  await hears(deck, /lost/);
  assert.equal((await tabs(deck))[0].microphone, "lost");
});

test("two tabs and the deck agree on a.fft", async (t) => {
  const [deck, profile] = [await smallDeck(t), await newProfile(t)];
  writeFileSync(join(deck.home, "media", "low.wav"), wav(48_000, 1, 60, tone(375)));
  const pages = [await openPage(profile, deck), await openPage(profile, deck, { path: "/out" })];
  await accepted(deck.call("hydra_audio", { file: "low.wav", bins: 6, cutoff: 0 }));
  await until(async () => {
    const { fft } = await deck.call("hydra_audio");
    const theirs = await Promise.all(pages.map((it) => stageOf(it).evaluate<number[]>("a.fft")));
    const agrees = (bins: number[]) =>
      bins.length === 6 && bins.every((bin, index) => Math.abs(bin - fft[index]) < 0.01);
    return fft[0] > 0.1 && theirs.every(agrees);
  });
});

test("a local video, a camera and the screen play in a tab", async (t) => {
  const deck = await smallDeck(t);
  const clip = join(deck.folder, "my clip é.webm");
  countingVideo(clip, 30, "10", VP9);
  const profile = await newProfile(t, [FAKE_DEVICES, "--use-fake-ui-for-media-stream"]);
  const page = await openPage(profile, deck);
  const source = (args: object) => deck.call("hydra_source", { slot: "s0", ...args });
  const inTab = async () => ((await tabs(deck))[0].sources as Record<string, unknown>[])[0] ?? {};
  await write(deck, "a", SEES_RED);
  await accepted(source({ kind: "video", target: clip, speed: 0, seek: 2 }));
  await turns(deck, "ffffff");
  await until(async () => (await inTab()).live);
  const position = Number((await inTab()).position);
  assert.ok(Math.abs(position - 2) < 0.1, `it stands at ${position}`);

  await write(deck, "a", "src(s0).out()");
  for (const kind of ["cam", "screen"]) {
    await accepted(source({ kind }));
    await until(async () => (await inTab()).kind === kind && (await inTab()).live);
    await until(async () => !(await deck.call("hydra_look", { max_width: 32 })).black);
  }
  await stageOf(page).evaluate("void (window.stream = s0.src.srcObject)");
  await accepted(source({ kind: "clear" }));
  await turns(deck, "000000");
  assert.equal(await stageOf(page).evaluate("stream.active"), false);

  await accepted(source({ kind: "cam" }));
  await until(async () => (await inTab()).live);
  assert.notEqual((await source({ kind: "cam", target: "no such camera" })).status, "live");
});

test("a video that only ffmpeg can decode plays in a tab too", async (t) => {
  const deck = await smallDeck(t);
  await openPage(await newProfile(t), deck);
  await write(deck, "a", SEES_RED);
  const codecs = { "prores.mov": ["-c:v", "prores"], "hap.mov": ["-c:v", "hap"], "loop.gif": [] };
  for (const [target, codec] of Object.entries(codecs)) {
    countingVideo(join(deck.home, "media", target), 10, "10", codec);
    await accepted(
      deck.call("hydra_source", { slot: "s0", kind: "video", target, speed: 0, seek: 0.5 }),
    );
    const inTab = async () => ((await tabs(deck))[0].sources as Record<string, unknown>[])[0] ?? {};
    await until(async () => (await inTab()).live);
    await turns(deck, "ffffff");
    const position = Number((await inTab()).position);
    assert.ok(Math.abs(position - 0.5) < 0.1, `${target} stands at ${position}`);
    assert.deepEqual((await deck.call("hydra_state")).warnings, []);
    await accepted(deck.call("hydra_source", { slot: "s0", kind: "clear" }));
    await turns(deck, "000000");
  }
});

test("a denied camera is reported, and the sketch plays on", async (t) => {
  const deck = await smallDeck(t);
  const page = await openPage(await newProfile(t, [FAKE_DEVICES]), deck);
  await permit(page, "camera", "denied");
  await write(deck, "a", "s0.initCam(); solid(1, 0, 0).add(s0).out()");
  await until(async () => /"failed".*denied/i.test(JSON.stringify((await tabs(deck))[0].sources)));
  await turns(deck, "ff0000");
});

test("a slider moves its knob and follows an agent, and Ctrl-Enter still runs", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "a", `solid(knob("red", 0, { min: 0, max: 1 }), 0, 1).out()`);
  const page = await openPage(await newProfile(t), deck, { unlock: true });
  const slider = page.getByRole("slider", { name: "red" });
  await slider.scrollIntoViewIfNeeded();
  const box = (await slider.boundingBox())!;
  await page.mouse.move(box.x + 5, box.y + box.height / 2);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width + 20, box.y, { steps: 8 });
  await page.mouse.up();
  await turns(deck, "ff00ff");

  await accepted(deck.call("hydra_knob", { name: "red", value: 0.4, glide: 0.2 }));
  await until(async () => (await slider.inputValue()) === "0.4");
  assert.equal(await page.locator(".knob output").innerText(), "0.40");
  await page.keyboard.press("Control+Enter");
  await page.getByText("a is playing").waitFor();
});

test("a sketch gets the mouse, and the keys while the editor is hidden", async (t) => {
  const deck = await smallDeck(t);
  const page = await openPage(await newProfile(t), deck, { unlock: true });
  const code = `heard = []
    addEventListener("keydown", (e) => heard.push([e.key, e.keyCode, e.shiftKey].join()))
    addEventListener("pointerdown", (e) => heard.push("pointer " + e.clientX))
    addEventListener("wheel", (e) => heard.push("wheel " + Math.sign(e.deltaY)))
    solid(() => mouse.x / 1000, () => mouse.y / 1000, 0).out()`;
  await write(deck, "a", code);
  await turns(deck, "000000");
  await page.mouse.move(600, 200);
  await turns(deck, "993300");

  await page.keyboard.type("secret");
  await page.keyboard.press("Control+Shift+H");
  await page.keyboard.press("Shift+K");
  await page.mouse.click(600, 200);
  await page.mouse.wheel(0, 50);
  const heard = () => stageOf(page).evaluate<string[]>("heard");
  await until(async () => (await heard()).includes("wheel 1"), 10_000);
  assert.deepEqual(await heard(), ["Shift,16,true", "K,75,true", "pointer 600", "wheel 1"]);
});

test("a tab that is really hidden still tries code, and has caught up when it shows", async (t) => {
  const deck = await smallDeck(t);
  const media = join(deck.home, "media");
  countingVideo(join(media, "clip.webm"), 10, "10", VP9);
  writeFileSync(join(media, "lib.js"), "window.half = 0.5");
  await write(deck, "a", RED);
  const page = await hideablePage(t, deck);
  await page.hide();
  await write(deck, "a", "solid(0, 1, 0).out()");
  const look = await accepted(deck.call("hydra_look", { max_width: 32 }));
  assert.deepEqual([look.surface, await colour(deck)], ["native", "00ff00"]);

  const code = `p = new P5({ width: 8, height: 8 }); p.hide()
    await loadScript("lib.js")
    s0.initVideo("clip.webm")
    ${SEES_RED}`;
  assert.equal((await write(deck, "a", code)).checked_on, "tab");
  await refused("dry_run_failed", deck.call("hydra_block", { name: "b", code: "new P5().nope()" }));
  await page.show();
  await turns(deck, "ffffff");
  assert.equal((await deck.call("hydra_look")).surface, "tab");
});

test("a knob that only a tab gets as far as declaring can be moved", async (t) => {
  const deck = await smallDeck(t);
  const page = await openPage(await newProfile(t), deck, { unlock: true });
  await write(deck, "a", `document.title; solid(knob("red", 0), 0, 1).out()`);
  await page.getByRole("slider", { name: "red" }).waitFor();
  await accepted(deck.call("hydra_knob", { name: "red", value: 1 }));
  await turns(deck, "ff00ff");
});
