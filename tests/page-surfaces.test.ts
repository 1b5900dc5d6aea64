// Tabs as surfaces: roles, the clock, sketches that need a browser, and what goes wrong.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { PNG } from "pngjs";
import { assertRefused } from "./support/check.ts";
import { Deck, until } from "./support/deck.ts";
import {
  accepted,
  BLUE,
  blocks,
  colour,
  colourOf,
  GREEN,
  RED,
  refused,
  smallDeck,
  solidPng,
  write,
} from "./support/hydra.ts";
import { editorText, newProfile, openPage, stageOf, tabs } from "./support/page.ts";

async function withPage(t: TestContext) {
  const [deck, profile] = [await smallDeck(t), await newProfile(t)];
  return { deck, profile, page: await openPage(profile, deck) };
}

async function look(deck: Deck, args = {}): Promise<[string, string]> {
  const answer = await accepted(deck.call("hydra_look", { max_width: 32, ...args }));
  return [answer.surface, colourOf(answer)];
}

/** What a person sees, right of the code. */
async function onScreen(page: Page): Promise<string> {
  const clip = { x: 700, y: 300, width: 1, height: 1 };
  return PNG.sync
    .read(await page.screenshot({ clip }))
    .data.subarray(0, 3)
    .toString("hex");
}

const appears = (page: Page, wanted: string) =>
  until(async () => (await onScreen(page)) === wanted);

test("roles are as asked, and the engine answers for a hidden or a closed primary", async (t) => {
  const [deck, profile] = [await smallDeck(t), await newProfile(t)];
  const roles = async () => (await tabs(deck)).map(({ role }) => role);
  await write(deck, "a", RED);
  const out = await openPage(profile, deck, { path: "/out?hud=1&w=64&h=64" });
  assert.deepEqual([await roles(), await look(deck)], [["mirror"], ["native", "ff0000"]]);
  assert.deepEqual((await tabs(deck))[0].size, { width: 64, height: 64 });
  await out.getByText("64×64").waitFor();

  const first = await openPage(profile, deck);
  assert.deepEqual(
    [await roles(), await look(deck)],
    [
      ["mirror", "primary"],
      ["tab", "ff0000"],
    ],
  );
  const chosen = await openPage(profile, deck, { path: "/out?role=primary" });
  assert.deepEqual(await roles(), ["mirror", "mirror", "primary"]);
  await chosen.close();
  await until(async () => (await roles()).join() === "mirror,primary");

  // Playwright keeps its pages visible, so the page is told what a browser would tell it.
  await first.evaluate(
    `Object.defineProperty(document, "hidden", { value: true }); document.dispatchEvent(new Event("visibilitychange"))`,
  );
  await until(async () => !(await tabs(deck))[1].visible);
  await write(deck, "a", GREEN);
  assert.deepEqual(await look(deck), ["native", "00ff00"]);
  await first.close();
  await write(deck, "a", BLUE);
  assert.deepEqual(await look(deck), ["native", "0000ff"]);
});

test("a tab draws what the engine draws, the four-up view too", async (t) => {
  const { deck, page } = await withPage(t);
  await write(
    deck,
    "a",
    "gradient(0).out(o0); shape(3).out(o1); src(o0).invert().out(o3); render()",
  );
  const pixels = async (args) =>
    PNG.sync.read((await deck.call("hydra_look", args)).pictures[0]).data;
  const inTab = [await pixels({}), await pixels({ output: "o1" })];
  await page.close();
  await until(async () => (await tabs(deck)).length === 0);
  for (const [index, native] of [await pixels({}), await pixels({ output: "o1" })].entries()) {
    const error =
      native.reduce((sum, value, at) => sum + Math.abs(value - inTab[index][at]), 0) /
      native.length;
    assert.ok(error < 2, `mean error ${error}`);
  }
});

test("two tabs' clocks agree within a frame", async (t) => {
  const { deck, profile, page } = await withPage(t);
  await write(
    deck,
    "a",
    "speed = 3; update = () => (offset = time / 3 - Date.now() / 1000); osc().out()",
  );
  await sleep(1000);
  const late = await openPage(profile, deck, { path: "/out" });
  const offsetIn = async (page: Page) => {
    const readings: number[] = [];
    for (let n = 0; n < 21; n++)
      readings.push(await sleep(50).then(() => stageOf(page).evaluate("globalThis.offset ?? 0")));
    return readings.sort((a, b) => a - b)[10];
  };
  const [a, b] = await Promise.all([page, late].map(offsetIn));
  assert.ok(a !== 0 && Math.abs(a - b) < 1 / 60, `${(a - b) * 1000} ms apart`);
});

test("a page plays through a deck's restart, and comes back by itself", async (t) => {
  const deck = await smallDeck(t);
  deck.env.HYDRA_DECK_PORT = String(deck.port);
  await write(deck, "a", RED);
  const page = await openPage(await newProfile(t), deck, { path: "/?role=primary", unlock: true });
  await page.getByRole("button", { name: "Help" }).click();
  await page.keyboard.press("Control+End");
  await write(deck, "a", `time = 1000; ${RED}`);
  await write(deck, "a", RED);
  const stage = stageOf(page);
  await until(() => stage.evaluate("time >= 1000"));
  await stage.evaluate(`earliest = time
    const { tick } = hydraSynth
    hydraSynth.tick = (ms) => ((earliest = Math.min(earliest, time)), tick.call(hydraSynth, ms))`);
  await deck.kill();
  await page.getByText("reconnecting").waitFor();
  assert.equal(await onScreen(page), "ff0000");
  await page.keyboard.insertText(`// @block mine\n${BLUE}`);
  await page.keyboard.press("Control+Enter");
  await page.getByText("nothing was sent").waitFor();

  await deck.start();
  await write(deck, "a", GREEN);
  await appears(page, "00ff00");
  await until(async () => (await deck.call("hydra_state")).time > 1000);
  assert.ok(await stage.evaluate("earliest > 999"), "its clock never went back");
  assert.deepEqual(await blocks(deck), { a: GREEN }, "what failed to send never runs later");
  assert.match(await editorText(page), /mine/);
  await page.keyboard.press("Control+Enter");
  await until(async () => (await blocks(deck, "author")).mine === "human");
});

const P5_SKETCH = `p1 = new P5(); p1.hide()
p1.draw = () => p1.background(255, 128, 0)
s0.init({ src: p1.canvas })
src(s0).out()`;

test("P5, the DOM and initCanvas are tried and played in a tab", async (t) => {
  const deck = await smallDeck(t);
  await refused("needs_browser", deck.call("hydra_block", { name: "a", code: P5_SKETCH }));
  const page = await openPage(await newProfile(t), deck);
  await assertRefused(deck, "new P5()\nosc().kalied().out()", { at: "2:7", nearest: "kaleid" });
  await assertRefused(deck, "p = new P5()\np.draw = () => missing()", { at: "2:16" });
  assert.equal(colourOf(await accepted(deck.call("hydra_preview", { code: P5_SKETCH }))), "ff8000");

  for (const code of [P5_SKETCH, `${P5_SKETCH}\n// again`])
    assert.equal((await write(deck, "a", code)).checked_on, "tab");
  await until(async () => (await colour(deck)) === "ff8000");
  assert.equal(
    await stageOf(page).locator(".p5Canvas").count(),
    1,
    "the first P5 went with its block",
  );
  await write(deck, "b", "p1.draw = () => p1.background(0, 0, 255)");
  await until(async () => (await colour(deck)) === "0000ff");

  const canvas =
    "const c = s1.initCanvas(8, 8); c.fillStyle = '#0f0'; c.fillRect(0, 0, 8, 8); src(s1).out()";
  await accepted(
    deck.call("hydra_sketch", { code: `// @block under\n${RED}\n// @block canvas\n${canvas}` }),
  );
  assert.deepEqual(await look(deck), ["tab", "00ff00"]);
  await page.close();
  await until(async () => (await tabs(deck)).length === 0);
  const native = await accepted(deck.call("hydra_look"));
  assert.deepEqual([colourOf(native), native.missing_blocks], ["ff0000", ["canvas"]]);
  await write(deck, "under", BLUE);
});

test("local scripts and images reach a tab", async (t) => {
  const { deck } = await withPage(t);
  writeFileSync(join(deck.home, "media", "bühne 1.png"), solidPng("0000ff"));
  writeFileSync(join(deck.home, "media", "lib.js"), "const half = 0.5");
  await write(
    deck,
    "a",
    "await loadScript('lib.js'); s0.initImage('bühne ' + 1 + '.png'); src(s0).add(solid(half * 2)).out()",
  );
  assert.deepEqual(await look(deck), ["tab", "ff00ff"]);
});

test("a loop that only a tab reaches is stopped, and the write never runs later", async (t) => {
  const { deck, page } = await withPage(t);
  await write(deck, "a", RED);
  const loop = deck.call("hydra_block", { name: "a", code: `document.title; ${GREEN}; for (;;);` });
  assert.equal((await refused("dry_run_failed", loop)).errors[0].kind, "timeout");
  assert.deepEqual(await look(deck), ["tab", "ff0000"]);
  await write(deck, "b", `document.title; ${BLUE}`);
  await appears(page, "0000ff");

  await write(
    deck,
    "c",
    `document.title; ${GREEN}; let n = 0; update = () => { if (n++ > 9) for (;;); }`,
  );
  await until(
    async () => (await deck.call("hydra_state")).warnings.some(({ block }) => block === "c"),
    60_000,
  );
  await appears(page, "0000ff");
});

test("a lost WebGL context comes back", async (t) => {
  const { deck, page } = await withPage(t);
  await write(deck, "a", RED);
  await appears(page, "ff0000");
  const before = stageOf(page);
  await before.evaluate("hydraSynth.regl._gl.getExtension('WEBGL_lose_context').loseContext()");
  await until(() => before.isDetached());
  await appears(page, "ff0000");
  assert.deepEqual(await look(deck), ["tab", "ff0000"]);
});

test("edits, fades, images and hushes leak no shader and no texture", async (t) => {
  const { deck, page } = await withPage(t);
  const stage = stageOf(page);
  await stage.evaluate(`alive = made = 0
    for (const kind of ["Program", "Shader", "Texture", "Framebuffer"]) for (const [verb, step] of [["create", 1], ["delete", -1]]) {
      const real = WebGLRenderingContext.prototype[verb + kind]
      WebGLRenderingContext.prototype[verb + kind] = function (...args) { alive += step; made += step > 0; return real.apply(this, args) }
    }`);
  const image = `data:image/png;base64,${solidPng("ff0000").toString("base64")}`;
  const round = async (from: number): Promise<number> => {
    for (let n = from; n < from + 4; n++) {
      await write(deck, "a", `s0.initImage("${image}"); s1.clear(); osc(${n}).add(s0).out()`);
      await colour(deck);
      await accepted(
        deck.call("hydra_crossfade", {
          name: "a",
          code: `shape(${n}).out(o1); render()`,
          seconds: 0.1,
        }),
      );
      await colour(deck);
      await accepted(deck.call("hydra_hush"));
    }
    await deck.call("hydra_look", { frames: 8, seconds: 0.4 });
    return stage.evaluate("alive");
  };
  const first = await round(0);
  assert.ok((await stage.evaluate<number>("made")) > 40, "the count sees allocations");
  assert.equal(await round(4), first);
});
