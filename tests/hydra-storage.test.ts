import assert from "node:assert/strict";
import {
  appendFileSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Deck } from "./support/deck.ts";
import {
  accepted,
  blocks,
  BLUE,
  colour,
  GREEN,
  RED,
  refused,
  solidPng,
  write,
} from "./support/hydra.ts";

const grey = (level) => `solid(${level % 256} / 255, 0, 0).out() // ${level}`;

/** The colour that the block with the highest serial draws. */
async function expectedColour(deck) {
  const document = await deck.call("hydra_document");
  const newest = document.blocks.sort((a, b) => b.serial - a.serial)[0];
  return `${(Number(newest.code.split("// ")[1]) % 256).toString(16).padStart(2, "0")}0000`;
}

test("many writers at once lose nothing, and no refused code is kept", async (t) => {
  const deck = await Deck.start(t);
  const expected = {};
  const ids: number[] = [];
  const writer = async (_, index) => {
    const name = `writer${index}`;
    for (let round = 0; round < 6; round++) {
      expected[name] = grey(index * 6 + round);
      ids.push((await write(deck, name, expected[name])).change);
      await refused(
        "dry_run_failed",
        deck.call("hydra_block", { name, code: "osc().nope().out()" }),
      );
    }
  };
  await Promise.all(Array.from({ length: 24 }, writer));
  assert.deepEqual(await blocks(deck), expected);
  assert.deepEqual(
    ids.sort((a, b) => a - b),
    Array.from({ length: 144 }, (_, index) => index + 1),
  );
  assert.equal(await colour(deck), await expectedColour(deck));

  const saves = await Promise.all(
    ids.slice(0, 8).map(() => deck.call("hydra_save", { name: "race" })),
  );
  assert.equal(saves.filter((save) => save.ok).length, 1);
});

test("every acknowledged write survives kill -9 at a random moment", async (t) => {
  const deck = await Deck.start(t);
  let seed = 20_270_103;
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const acknowledged = new Map<number, { name: string; code: string }>();
  let sent = 0;
  const writeUntilKilled = async (name) => {
    for (;;) {
      const code = `/* ${"x".repeat(random() * 9000)} */ ${grey(++sent)}`;
      const answer = await deck.call("hydra_block", { name, code }).catch(() => undefined);
      if (!answer) return;
      assert.ok(answer.ok && !acknowledged.has(answer.change), JSON.stringify(answer));
      acknowledged.set(answer.change, { name, code });
    }
  };
  for (let round = 0; round < 10; round++) {
    await write(deck, "a", grey(++sent));
    const writers = ["a", "b", "c", "d"].map(writeUntilKilled);
    await sleep(random() * 400);
    await deck.kill();
    await Promise.all(writers);
    await deck.start();
    assert.equal(await colour(deck), await expectedColour(deck));
  }
  assert.ok(acknowledged.size > 0);
  for (const [id, { name, code }] of acknowledged) {
    const { piece } = await accepted(deck.call("hydra_history", { id }));
    assert.equal(piece.blocks.find((block) => block.name === name).code, code);
  }
});

test("a restart brings back the settings, and plays around a block that no longer loads", async (t) => {
  const deck = await Deck.start(t);
  const [image, script] = ["still.png", "extra.js"].map((name) => join(deck.home, "media", name));
  writeFileSync(image, solidPng("336699"));
  writeFileSync(script, "extra = 1");
  await write(deck, "extension", "await loadScript('extra.js')");
  await write(deck, "a", "src(s0).out(o3)");
  await accepted(deck.call("hydra_source", { slot: "s0", kind: "image", target: image }));
  await accepted(deck.call("hydra_render", { output: "o3" }));
  await accepted(deck.call("hydra_transport", { bpm: 120, width: 96, height: 54 }));
  await deck.kill();
  rmSync(script);
  await deck.start();
  assert.equal(await colour(deck), "336699");
  const state = await deck.call("hydra_state");
  assert.deepEqual([state.bpm, state.size.width, state.blocks.length], [120, 96, 2]);
  assert.match(state.incidents[0].say, /`extension` is kept but not playing/);
  await write(deck, "a", "solid(0, 1, 0).out(o3)");
  assert.equal(await colour(deck), "00ff00");
});

test("a damaged file is set aside and reported, and the piece plays from the other", async (t) => {
  const cases = [
    ["document.json", (path) => writeFileSync(path, '{"blocks": ['), /is damaged/],
    ["document.json", (path) => writeFileSync(path, '{"version": 2}'), /newer hydra-deck/],
    ["history.jsonl", (path) => writeFileSync(path, Buffer.alloc(500, 0xfe)), /not UTF-8/],
    ["history.jsonl", (path) => appendFileSync(path, '{"id":2,"ti'), /middle of a line/],
  ] as const;
  for (const [file, damage, reason] of cases) {
    const deck = await Deck.start(t);
    await write(deck, "a", RED);
    await deck.stop();
    damage(join(deck.home, file));
    const damaged = readFileSync(join(deck.home, file));
    await deck.start();
    assert.match((await deck.call("hydra_state")).damaged[0], reason);
    assert.equal(await colour(deck), "ff0000");
    await write(deck, "a", GREEN);
    await deck.stop();
    const aside = readdirSync(deck.home).filter((name) => name.startsWith(`${file}.damaged-`));
    assert.deepEqual(
      aside.map((name) => readFileSync(join(deck.home, name))),
      [damaged],
    );
  }
});

test("when a write cannot be stored, the picture goes back and the caller is told", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED);
  const [journal, away] = [join(deck.home, "history.jsonl"), join(deck.folder, "away")];
  renameSync(journal, away);
  await refused("storage_failed", deck.call("hydra_block", { name: "a", code: GREEN }));
  await refused("storage_failed", deck.call("hydra_sketch", { code: GREEN }));
  assert.deepEqual([await colour(deck), await blocks(deck)], ["ff0000", { a: RED }]);

  await refused("storage_failed", deck.call("hydra_hush"));
  await refused("storage_failed", deck.call("hydra_block", { name: "b", code: GREEN }));
  assert.equal(await colour(deck), "000000", "a hush holds even so");

  renameSync(away, journal);
  await write(deck, "b", BLUE);
  await deck.kill();
  await deck.start();
  assert.deepEqual(await blocks(deck), { b: BLUE });
});
