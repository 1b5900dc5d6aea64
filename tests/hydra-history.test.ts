import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Deck, until } from "./support/deck.ts";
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
  serve,
  write,
} from "./support/hydra.ts";

/** The dry run draws three frames and fires every timer, so only a later frame gets past it. */
/** Past what a rehearsal sees. */
const later = (code: string) => `let n = 0; update = () => { if (n++ > 100) { ${code} } }`;
const LATER_LOOP = later("while (true) {}");

test("undo walks back across a restart, and any change can be restored", async (t) => {
  const deck = await Deck.start(t);
  await refused("nothing_to_undo", deck.call("hydra_undo"));
  for (const code of [RED, GREEN, BLUE]) await write(deck, "a", code);
  const undo = async (args = {}) =>
    colourOf(await deck.call("hydra_undo", { ...args, look: true }));
  assert.equal(await undo(), "00ff00");
  await deck.kill();
  await deck.start();
  assert.deepEqual([await undo(), await undo()], ["ff0000", "000000"]);
  await refused("nothing_to_undo", deck.call("hydra_undo"));
  assert.equal(await undo({ to: 3 }), "0000ff");
  await refused("no_change", deck.call("hydra_undo", { to: 99 }));

  const { changes } = await deck.call("hydra_history", { before: 5, limit: 2 });
  assert.deepEqual(
    changes.map(({ id, author, tool, wrote, note }) => [id, author, tool, wrote, note]),
    [
      [4, "agent", "hydra_undo", ["a"], "undid change 3"],
      [3, "agent", "hydra_block", ["a"], undefined],
    ],
  );
  assert.ok(Math.abs(Date.now() - Date.parse(changes[0].time)) < 600_000);
  assert.equal((await deck.call("hydra_history", { id: 2 })).piece.blocks[0].code, GREEN);
});

test("an agent does not undo a person's setting unasked", async (t) => {
  const deck = await Deck.start(t);
  await accepted(deck.call("hydra_transport", { speed: 2 }, OPERATOR));
  await refused("human_change", deck.call("hydra_undo"));
  await accepted(deck.call("hydra_undo", { take: true }));
  assert.equal((await deck.call("hydra_state")).speed, 1);
});

test("a hush blanks everything, is archived, and can be undone", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED, OPERATOR);
  await accepted(deck.call("hydra_transport", { speed: 4, width: 64, height: 64 }));
  const hush = await accepted(deck.call("hydra_hush", { look: true }));
  assert.deepEqual([hush.blank, colourOf(hush), await blocks(deck)], [true, "000000", {}]);
  const state = await deck.call("hydra_state");
  assert.deepEqual([state.speed, state.size.width], [1, 64]);
  assert.match(hush.archived, /hushed-[^/\\]+\.json$/);
  assert.equal(JSON.parse(readFileSync(hush.archived, "utf8")).piece.blocks[0].code, RED);
  assert.equal((await deck.cli(["check", hush.archived])).code, 0);

  await accepted(deck.call("hydra_undo"));
  assert.deepEqual([await colour(deck), await blocks(deck, "author")], ["ff0000", { a: "human" }]);
  assert.equal((await deck.call("hydra_state")).speed, 4);
});

test("a hush and reads go past a write that is stuck in a load", async (t) => {
  const deck = await Deck.start(t);
  let release: (() => void) | undefined;
  const server = await serve(t, (_, response) => (release = () => response.end("late = 1")));
  await write(deck, "a", RED);
  const code = `await loadScript("${server}/slow.js")\n${GREEN}`;
  const stuck = deck.call("hydra_block", { name: "slow", code });
  await until(() => release);
  assert.deepEqual([await blocks(deck), await colour(deck)], [{ a: RED }, "ff0000"]);

  assert.equal((await accepted(deck.call("hydra_hush"))).blank, true);
  await refused("hushed", stuck);
  release?.();
  await write(deck, "after", "solid(0, 0, 1).out(o1)");
  assert.deepEqual([await colour(deck), Object.keys(await blocks(deck))], ["000000", ["after"]]);
});

test(
  "a hush is kept while the engine is stopped",
  { skip: process.platform === "win32" },
  async (t) => {
    const deck = await Deck.start(t);
    await write(deck, "a", RED);
    const { pid } = (await deck.call("hydra_state")).engine;
    process.kill(pid, "SIGSTOP");
    await accepted(deck.call("hydra_hush"));
    assert.deepEqual(await blocks(deck), {});
    await until(async () => (await deck.call("hydra_look")).black);
  },
);

test("a block that misbehaves later goes back to its last good version", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED, OPERATOR);
  await accepted(
    deck.call("hydra_block", { name: "a", code: `${GREEN}\n${LATER_LOOP}`, take: true }),
  );
  // The person's `status` leaves the notice for the agent.
  await until(async () => {
    await deck.call("hydra_look", { max_width: 16 }, OPERATOR);
    return /incident .*was stopped/.test((await deck.cli(["status"])).stdout);
  });
  const notices: string[] = [];
  await until(async () => {
    notices.push(...((await deck.call("hydra_look", { max_width: 16 })).notices ?? []));
    return notices.some((say) => /`a` was stopped.*last good version/.test(say));
  });
  await until(async () => (await deck.call("hydra_history")).last === 3);
  assert.deepEqual([await colour(deck), await blocks(deck, "author")], ["ff0000", { a: "human" }]);
  const state = await deck.call("hydra_state");
  assert.deepEqual([state.notices, state.incidents.at(-1).say], [undefined, notices.at(-1)]);
  const [repair] = (await deck.call("hydra_history")).changes;
  assert.deepEqual([repair.author, repair.tool], ["deck", "repair"]);

  await accepted(deck.call("hydra_undo", {}, OPERATOR));
  assert.deepEqual(await blocks(deck), {}, "undo goes on past the repaired write");
});

test("a block with no good version is dropped, and the rest plays on", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "under", BLUE);
  await write(deck, "a", `${GREEN}\n${LATER_LOOP}`);
  await until(async () => (await colour(deck)) === "0000ff" && !("a" in (await blocks(deck))));
  assert.match((await deck.call("hydra_state")).incidents.at(-1).say, /dropped/);
});

test("warnings from live code are listed until the block is rewritten", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", `${RED}\n${later("missing()")}`);
  const warnings = async () => (await deck.call("hydra_state")).warnings;
  await until(async () => (await colour(deck)) === "ff0000" && (await warnings()).length > 0);
  const [warning] = await warnings();
  assert.deepEqual([warning.block, warning.line], ["a", 2]);
  await write(deck, "a", RED);
  assert.deepEqual(await warnings(), []);
});
