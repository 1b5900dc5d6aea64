// The live engine: time, timers, fades, rest, and what happens when it dies.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { BINARY, Deck, isAlive, until } from "./support/deck.ts";
import { strobe } from "./support/flash.ts";
import {
  accepted,
  BLUE,
  blocks,
  colour,
  colourOf,
  GREEN,
  RED,
  refused,
  write,
  smallDeck,
} from "./support/hydra.ts";
import { childrenOf, megabytes } from "./support/memory.ts";

const state = (deck: Deck) => accepted(deck.call("hydra_state"));
const becomes = (deck: Deck, wanted: string, look = {}) =>
  until(async () => (await colour(deck, look)) === wanted);

/** Lights o0 once, and then only keeps what it holds. */
const HOLDS_A_FLASH =
  "let frame = 0; update = () => frame++; src(o0).add(solid(0, 0, () => +(frame < 5))).out()";
const HOLDS = "src(o0).out()";

test("an edit of numbers compiles nothing", async (t) => {
  const deck = await smallDeck(t);
  const play = async (code: string) => {
    const answer = await accepted(deck.call("hydra_block", { name: "a", code, look: true }));
    return [colourOf(answer), (await state(deck)).engine.shaders_compiled];
  };
  const [first, compiled] = await play("solid(1, 0, 0).add(solid(0, 0, 1), 0.2).out()");
  assert.equal(first, "ff0033");
  const edited = await play("solid(0, 0.2, -1).add(solid(0, 0, 4), 0.5).out()");
  assert.deepEqual(edited, ["0033ff", compiled]);
  assert.equal((await play(RED))[1], compiled + 1);
});

test("a look shows what renders where a number undoes a NaN", async (t) => {
  const deck = await smallDeck(t);
  for (const code of [
    "osc(0, 0, 0).thresh(0.25).color(0, 1, 0)",
    "solid(0, 1, 0).add(osc().scale(0), 0)",
    "osc().scale(0).blend(solid(0, 1, 0), 1)",
    "solid(-1, 0, -1).posterize(4, 1).brightness(1)",
    "solid(-1, 1, -1).posterize(4, 2).color(0.8, 2, 0.8)",
  ]) {
    writeFileSync(join(deck.folder, "a.js"), `${code}.out()`);
    const render = "render a.js --size 16x16 --frames 1 -o -".split(" ");
    const pixels = execFileSync(BINARY, render, { cwd: deck.folder, env: deck.env, stdio: "pipe" });
    await write(deck, "a", `${code}.out()`);
    assert.equal(await colour(deck), pixels.toString("hex", 0, 3), code);
  }
});

test("an extension that compiles chains is given numbers", async (t) => {
  const deck = await smallDeck(t);
  const code = `const chains = Object.getPrototypeOf(Object.getPrototypeOf(solid()));
    const { compile } = chains;
    chains.compile = function (steps) { steps[0].userArgs[0] += 0.5; return compile.call(this, steps) };
    solid(0.5, 0, 1).out()`;
  await write(deck, "a", code);
  assert.equal(await colour(deck), "ff00ff");
});

test("a resting engine frees what a refused write held", async (t) => {
  const deck = await Deck.start(t);
  const code = `big = new Uint8Array(1e8).fill(1); ${strobe(5)}.out()`;
  const held = async () => megabytes([(await state(deck)).engine.pid], "Anonymous");
  await refused("flash_risk", deck.call("hydra_block", { name: "a", code }));
  await until(async () => (await held()) < 90);
  assert.ok((await state(deck)).engine.resting);
});

test("timers and update belong to their block", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "base", "level = 0; solid(() => level, 0, 0).out()");
  await write(deck, "timer", "setInterval(() => (level = 1), 20); update = () => (level = 1)");
  await becomes(deck, "ff0000");
  await accepted(deck.call("hydra_drop", { name: "timer" }));
  await write(deck, "reset", "level = 0");
  await sleep(200);
  assert.equal(await colour(deck), "000000");
});

test("a block that sleeps between drawings plays on", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "a", `${RED}; await new Promise((done) => setTimeout(done, 300)); ${GREEN}`);
  await becomes(deck, "00ff00");
});

test("feedback outlives an edit, a resize and a new sketch", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "a", HOLDS_A_FLASH);
  await becomes(deck, "0000ff");
  await sleep(200);
  await write(deck, "a", HOLDS);
  await accepted(deck.call("hydra_transport", { width: 200, height: 100 }));
  assert.equal(await colour(deck), "0000ff");
  await accepted(deck.call("hydra_sketch", { code: HOLDS }));
  assert.equal(await colour(deck), "0000ff");
});

test("a crossfade needs no spare output, and each side keeps its feedback", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "rest", "[o1, o2, o3].forEach((output) => solid(0, 1, 0).out(output))");
  await write(deck, "a", HOLDS_A_FLASH);
  await becomes(deck, "0000ff");
  await sleep(200);
  await write(deck, "a", HOLDS);
  const code = "src(o0).add(solid(1, 0, 0)).out()";
  await accepted(deck.call("hydra_crossfade", { name: "a", code, seconds: 2 }));
  const seen = new Set<string>();
  await until(async () => seen.add(await colour(deck)).has("ff00ff"));
  assert.ok(
    [...seen].every((it) => it.endsWith("00ff")),
    [...seen].join(),
  );
  assert.ok(seen.size > 2, "it passed through a mix");
  assert.equal(await colour(deck, { output: "o3" }), "00ff00");
});

test("a write's look shows the change, however many outputs it passes through", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "relay", "src(o3).out(o2); src(o2).out(o1); src(o1).out(o0)");
  for (const [code, wanted] of [
    ["1, 0, 0", "ff0000"],
    ["0, 0, 1", "0000ff"],
  ]) {
    const args = { name: "a", code: `solid(${code}).out(o3)`, look: true };
    assert.equal(colourOf(await accepted(deck.call("hydra_block", args))), wanted);
  }
});

test("a write's look tells motion from stillness", async (t) => {
  const deck = await Deck.start(t);
  for (const [code, frozen] of [
    ["osc(20, 0.5).out()", false],
    ["osc(20, 0).out()", true],
    ["shape(4, 0.004).scrollX(0, 0.2).out()", false],
    ["osc(20, 0.5).out(o1); src(o1).out(o2); src(o2).out()", false],
    ["osc(20, 0).out(o1); src(o1).rotate(1).out(o2); src(o2).out()", true],
    ["shape(4, () => 0.3).out(o1); shape(4, () => 0.4 + time / 9).out(o2); src(o1).out()", true],
    ["shape([3, 4]).out()", false],
    ["shape().out()", true],
  ] as const) {
    const { look } = await accepted(deck.call("hydra_block", { name: "a", code, look: true }));
    assert.equal(look.frozen, frozen, code);
    assert.ok(look.motion_seconds >= 0.016, code);
  }
});

test("the engine rests when nobody calls, and its clock runs on", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "a", "osc().out()");
  await until(async () => (await sleep(200), (await state(deck)).engine.resting));
  const before = await state(deck);
  await sleep(300);
  const after = await state(deck);
  assert.equal(after.engine.frames_drawn, before.engine.frames_drawn);
  assert.ok(after.time >= before.time + 0.3);
  const { times } = await accepted(deck.call("hydra_look"));
  assert.ok(times[0] >= after.time - 0.001, "a look shows the present");
});

test("a killed engine comes back with the piece and the clock", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "a", `speed = 100; ${GREEN}`);
  await until(async () => (await state(deck)).time > 50);
  const children =
    process.platform === "linux" ? childrenOf(deck.pid) : [(await state(deck)).engine.pid];
  for (const pid of children) process.kill(pid, "SIGKILL");
  await until(() => !children.some(isAlive));
  assert.equal(await colour(deck), "00ff00");
  const { time, incidents } = await state(deck);
  assert.ok(time > 50);
  assert.match(incidents.at(-1).say, /engine/);
  await write(deck, "a", BLUE);
  assert.equal(await colour(deck), "0000ff");
});

test("live code that runs out of memory, or hangs in a native call, is taken out", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "under", BLUE);
  for (const fault of [
    "(globalThis.all ??= []).push(new Uint8Array(5e7))",
    "new Array(2 ** 32 - 1).includes(1)",
  ]) {
    await write(deck, "a", `${RED}; let n = 0; update = () => { if (n++ > 100) ${fault} }`);
    await until(async () => (await colour(deck)) === "0000ff" && !("a" in (await blocks(deck))));
  }
});

test("code that hangs its rehearsal is refused, and the playing version is not blamed", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "a", BLUE);
  const code = "let n = 0; update = () => { if (n++ > 20) new Array(2 ** 32 - 1).includes(1) }";
  assert.equal((await deck.call("hydra_block", { name: "a", code })).error, "dry_run_failed");
  assert.deepEqual([await blocks(deck), await colour(deck)], [{ a: BLUE }, "0000ff"]);
});

test("the engine's processes end with the deck", async (t) => {
  const deck = await smallDeck(t);
  const { engine } = await state(deck);
  await deck.kill();
  await until(() => !isAlive(engine.pid));
});
