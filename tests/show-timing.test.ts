// Writes that wait for a beat, a bar or a cue, and the journal.

import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, callTool, until } from "./support/deck.ts";
import {
  accepted,
  blocks,
  BLUE,
  colour,
  colourOf,
  GREEN,
  OPERATOR,
  RED,
  refused,
  smallDeck,
  write,
} from "./support/hydra.ts";

test("a write lands on its beat or bar, while others go ahead", async (t) => {
  const deck = await smallDeck(t);
  await accepted(deck.call("hydra_transport", { bpm: 60, speed: 2 }));
  for (const [at, every] of [
    ["beat", 1],
    ["bar", 4],
  ] as const) {
    const code = `knob("landed", time); ${GREEN}`;
    const { beat } = await accepted(deck.call("hydra_crossfade", { name: "base", code, at }));
    const [{ value }] = (await deck.call("hydra_knob")).knobs;
    assert.ok(beat % every === 0 && value >= beat, `${at} ${beat}, at ${value}`);
  }

  await write(deck, "base", `time = 0; ${RED}`);
  await accepted(deck.call("hydra_transport", { speed: 1 }));
  const waiting = deck.call("hydra_block", { name: "base", code: BLUE, at: "bar" });
  await sleep(300);
  const { change } = await write(deck, "side", "osc().out(o1)");
  assert.equal(await colour(deck), "ff0000");
  assert.equal((await accepted(waiting)).change, change + 1);
  assert.deepEqual(await blocks(deck), { base: BLUE, side: "osc().out(o1)" });

  const hushed = deck.call("hydra_block", { name: "base", code: RED, at: "bar" });
  await sleep(300);
  await accepted(deck.call("hydra_hush"));
  await refused("hushed", hushed);
  await accepted(deck.call("hydra_transport", { speed: 0 }));
  await refused("no_beat", deck.call("hydra_block", { name: "base", code: RED, at: "beat" }));
});

test("a cue waits for the operator, through a restart", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "base", RED);
  const cue = (args: object) => deck.call("hydra_block", { name: "base", at: "cue", ...args });
  await refused("dry_run_failed", cue({ code: "osk().out()" }));
  const first = await accepted(cue({ code: GREEN, look: true }));
  assert.deepEqual([first.cue, first.change, colourOf(first)], [1, undefined, "00ff00"]);
  await accepted(deck.call("hydra_sketch", { code: BLUE, at: "cue" }));
  await accepted(deck.call("hydra_render", { output: "o1", at: "cue" }));
  await refused("operator_only", deck.call("hydra_cue", { action: "take" }));
  await accepted(deck.call("hydra_cue", { action: "drop", id: 3 }));

  await deck.kill();
  await deck.start();
  assert.equal(await colour(deck), "ff0000");
  assert.deepEqual(
    (await deck.call("hydra_cue")).cues.map((it: Answer) => it.summary),
    ["cut to base", "replace the piece"],
  );
  assert.equal(colourOf(await deck.call("hydra_cue", { action: "preview", id: 2 })), "0000ff");
  const take = () => deck.call("hydra_cue", { action: "take", id: 1 }, OPERATOR);
  assert.deepEqual((await Promise.all([take(), take()])).map(({ error }) => error).sort(), [
    "no_cue",
    undefined,
  ]);
  assert.equal(await colour(deck), "00ff00");
  assert.deepEqual(await blocks(deck, "author"), { base: "agent" });

  // A cue does not get past a person's later work.
  await write(deck, "mine", "osc().out(o1)", OPERATOR);
  assert.match((await deck.cli(["show", "take"])).stderr, /the person playing wrote: mine/);
});

test("cues that are taken for one bar land on it together", async (t) => {
  const deck = await smallDeck(t);
  await accepted(deck.call("hydra_transport", { bpm: 60 }));
  for (const name of ["o1", "o2"])
    await accepted(deck.call("hydra_block", { name, code: `osc().out(${name})`, at: "cue" }));
  await write(deck, "clock", "time = 0.1");
  const take = (id: number) => deck.call("hydra_cue", { action: "take", id, at: "bar" }, OPERATOR);
  const [first, second] = await Promise.all([accepted(take(1)), accepted(take(2))]);
  assert.equal(first.taken.beat, second.taken.beat);
});

test("an agent may withdraw what it cued in a show, whose limits end with it", async (t) => {
  const deck = await smallDeck(t);
  const cue = (code: string) => accepted(deck.call("hydra_block", { name: "fx", code, at: "cue" }));
  await write(deck, "fx", RED);
  const prepared = await cue(BLUE);
  await accepted(deck.call("show_start", { allow: ["block:fx"] }));
  const [withdrawn, kept] = [await cue(BLUE), await cue(GREEN)];
  await accepted(deck.call("hydra_cue", { action: "drop", id: withdrawn.cue }));
  await refused("show_locked", deck.call("hydra_cue", { action: "drop", id: prepared.cue }));

  await accepted(deck.call("show_end", {}, OPERATOR));
  await accepted(deck.call("hydra_drop", { name: "fx" }));
  await accepted(deck.call("hydra_cue", { action: "take", id: kept.cue }, OPERATOR));
  assert.equal(await colour(deck), "00ff00");
});

test("a person's write goes ahead of agents' checks that are waiting", async (t) => {
  const deck = await smallDeck(t);
  const code = "{ const end = Date.now() + 400; while (Date.now() < end); }";
  let answered = 0;
  const check = () => deck.call("hydra_check", { code }).then(() => answered++);
  const checks = Array.from({ length: 8 }, check);
  await until(() => answered > 0);
  const writing = write(deck, "mine", RED, OPERATOR).then(() => answered);
  await Promise.all(checks);
  assert.notEqual(await writing, checks.length);
});

test("the journal tells who asked for what, and stays within its size", async (t) => {
  const deck = await smallDeck(t);
  const client = await deck.mcp();
  await accepted(callTool(client, "hydra_block", { name: "base", code: RED }));
  await callTool(client, "hydra_look");
  await deck.cli(["call", "hydra_drop", "name=absent"]);
  await write(deck, "base", GREEN, OPERATOR);
  await deck.kill();
  await deck.start();
  const { entries } = await accepted(deck.call("show_journal", { limit: 4 }));
  assert.deepEqual(
    entries.map((it: Answer) => [
      it.id,
      it.role,
      it.door,
      it.client,
      it.tool,
      it.arguments.name,
      it.outcome,
    ]),
    [
      [5, "deck", "deck", undefined, "restart", undefined, "ok"],
      [4, "operator", "rest", undefined, "hydra_block", "base", "ok"],
      [3, "agent", "rest", "command line", "hydra_drop", "absent", "no_block"],
      [2, "agent", "mcp", "test client", "hydra_block", "base", "ok"],
    ],
  );
  assert.equal((await deck.call("show_journal", { refused: true })).entries.length, 1);

  const junk = Object.fromEntries(
    [..."abcdefghijkl"].map((name) => [name, Array(12).fill("é".repeat(5000))]),
  );
  for (let count = 0; count < 100; count++) await deck.call("hydra_hush", junk);
  const files = readdirSync(deck.home).filter((name) => name.startsWith("journal"));
  assert.ok(files.reduce((sum, name) => sum + statSync(join(deck.home, name)).size, 0) <= 8 << 20);
  assert.equal((await deck.call("show_journal", { before: 6, limit: 1000 })).entries.length, 5);
});

test("a person's write goes ahead of agents' that are waiting", async (t) => {
  const deck = await smallDeck(t);
  const slow = "{ const end = Date.now() + 150; while (Date.now() < end); }";
  const agents = ["a", "b", "c", "d"].map((name) => write(deck, name, slow));
  await sleep(100);
  const { change } = await write(deck, "mine", RED, OPERATOR);
  assert.ok((await Promise.all(agents)).filter((it) => it.change > change).length >= 2);
});
