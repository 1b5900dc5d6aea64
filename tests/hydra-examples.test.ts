// Every example that an agent or a reader is given plays, and shows something.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Deck, ROOT } from "./support/deck.ts";
import { accepted, refused, smallDeck } from "./support/hydra.ts";

function fenced(markdown, language) {
  const fence = new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms");
  const examples = [...markdown.matchAll(fence)].map((match) => match[1]);
  assert.ok(examples.length > 0);
  return examples;
}

async function assertShowsSomething(deck, code) {
  await accepted(deck.call("hydra_hush"));
  const { warnings } = await accepted(deck.call("hydra_sketch", { code }));
  assert.deepEqual(warnings, [], code);
  const look = await accepted(deck.call("hydra_look", { frames: 3, seconds: 0.1 }));
  assert.ok(!look.black && !look.blown_out, code);
}

test("the primer's examples play, and the names that it lists exist", async (t) => {
  const deck = await smallDeck(t);
  const { primer, names } = await accepted(deck.call("hydra_reference"));
  for (const code of fenced(primer, "js")) await assertShowsSomething(deck, code);
  for (const [, type, listed] of primer.matchAll(/^\| `(\w+)` +\|.*\|(.*)\|$/gm)) {
    for (const name of listed.match(/\w+/g)) assert.ok(names[type].includes(name), name);
  }
});

test("every transform has a description, and an example that uses it", async (t) => {
  const deck = await smallDeck(t);
  const { names } = await accepted(deck.call("hydra_reference"));
  assert.equal(Object.values(names).flat().length, 52);
  for (const type of Object.keys(names)) {
    const { functions } = await accepted(deck.call("hydra_reference", { type }));
    assert.deepEqual(
      functions.map((it) => it.name),
      names[type],
    );
    for (const { name, description, example } of functions) {
      const used = { sum: "add", prev: "src" }[name] ?? name;
      assert.ok(description && example.includes(`${used}(`), name);
      await assertShowsSomething(deck, example);
    }
  }
  const { function: osc } = await deck.call("hydra_reference", { name: "osc" });
  assert.deepEqual(osc.inputs[0], { name: "frequency", type: "float", default: 60 });
  const misspelt = await refused(
    "unknown_function",
    deck.call("hydra_reference", { name: "kalied" }),
  );
  assert.equal(misspelt.nearest, "kaleid");
  await refused("unknown_type", deck.call("hydra_reference", { type: "blend" }));
});

test("the calls in docs/playing.md work in order", async (t) => {
  const deck = await smallDeck(t);
  const page = readFileSync(join(ROOT, "docs", "playing.md"), "utf8");
  for (const line of fenced(page, "sh").join("").trim().split("\n")) {
    const [, tool, json] = line.match(/^hydra-deck call (\w+)(?: '(.*)')?$/) ?? assert.fail(line);
    const { code, stdout } = await deck.cli(["call", tool, json ?? "{}"]);
    assert.equal(code, 0, `${line}\n${stdout}`);
  }
  for (const code of fenced(page, "js")) await assertShowsSomething(deck, code);
});

test("the document in docs/storage.md opens", async (t) => {
  const deck = await Deck.start(t);
  await deck.stop();
  const [document] = fenced(readFileSync(join(ROOT, "docs", "storage.md"), "utf8"), "json");
  writeFileSync(join(deck.home, "document.json"), document);
  await deck.start();
  const state = await deck.call("hydra_state");
  assert.deepEqual(
    [state.blocks, state.speed],
    [[{ name: "base", author: "agent", outputs: ["o0"] }], 0.5],
  );
});
