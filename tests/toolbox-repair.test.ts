// The deck's model writing and repairing tools.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ScriptedModel } from "./support/model.ts";
import { Box, module } from "./support/toolbox.ts";

const fenced = (code) => ({ text: `Here it is.\n\n\`\`\`js\n${code}\n\`\`\`\nDone.` });
const THROWS = "return args.missing.length";

async function open(t) {
  const model = await ScriptedModel.start(t);
  return { model, box: await Box.open(t, { model: "anthropic:scripted" }, model.env) };
}

test("a model that writes a module which does not load is told why", async (t) => {
  const { model, box } = await open(t);
  model.will(fenced("export function run( {"), fenced(module("return 7")));
  assert.ok((await box.call("create_tool", { name: "seven", description: "Says 7." })).ok);
  assert.match(model.asked[1].prompts[0], /Says 7[^]*SyntaxError/);
  assert.match(model.asked[0].system, /hydra_crossfade: .*"seconds"/);
  assert.equal((await box.call("seven")).result, 7);
});

test("a repair is tried twice at most, never gains grants, and is kept only if it runs", async (t) => {
  const { model, box } = await open(t);
  await box.create("fragile", module(THROWS));
  const original = box.read("fragile.js");
  for (const [replies, note] of [
    [[fenced(module("throw 1")), fenced(module("throw 2"))], /none is kept/],
    [[{ hosts: ["*"] }, { tools: ["*"] }].map((it) => fenced(module("return 1", it))), /grants/],
    [[{ text: "NO REPAIR" }], /no fault/],
    [[{ error: "bad_key" }], /refused the key/],
  ]) {
    const before = model.asked.length;
    model.will(...replies);
    const failed = await box.call("fragile");
    assert.match(failed.say, /TypeError/);
    assert.match(failed.repair, note);
    assert.equal(model.asked.length - before, replies.length);
    assert.equal(box.read("fragile.js"), original);
  }
  assert.match(model.asked[0].prompts[0], /TypeError[^]*fragile.js:5[^]*args.missing.length/);

  model.will(fenced(module("throw 1")), fenced(module("return 'mended'")));
  const mended = await box.call("fragile");
  assert.deepEqual([mended.result, model.left], ["mended", 0]);
  assert.match(mended.repair, /version 2/);
  assert.equal(
    (await box.call("view_tool_source", { name: "fragile", version: 1 })).code,
    original,
  );
});

test("a repair waits for the next call once the failed run has changed something", async (t) => {
  const { model, box } = await open(t);
  const grants = { tools: ["hydra_transport", "faster"] };
  const faster = `const { speed } = await deck.call("hydra_transport");
    await deck.call("hydra_transport", { speed: speed + 1 });`;
  await box.create("faster", module(faster, grants));
  await box.create("outer", module(`await deck.call("faster"); ${THROWS}`, grants));
  const speed = async () => (await box.call("hydra_transport")).speed;

  model.will(fenced(module(`await deck.call("faster"); return "mended"`, grants)));
  const failed = await box.call("outer");
  assert.deepEqual([failed.changed, await speed()], [true, 2]);
  assert.match(failed.repair, /was not run/);
  assert.match(box.read("outer.js"), /missing/);
  assert.deepEqual([(await box.call("outer")).result, await speed()], ["mended", 3]);
  assert.match(box.read("outer.js"), /mended/);

  // Reading is no change.
  await box.create("reader", module(`await deck.call("hydra_transport"); ${THROWS}`, grants));
  model.will(fenced(module("return 1")));
  assert.equal((await box.call("reader")).result, 1);
});

test("no repair is asked for during a show, or for what code cannot mend", async (t) => {
  const { model, box } = await open(t);
  assert.equal((await box.attempt(`await deck.call("hydra_hush")`)).cause, "not_granted");
  await box.create("fragile", module(THROWS));
  await box.call("show_start");
  for (const operator of [false, true]) {
    assert.equal((await box.call("fragile", {}, { operator })).error, "tool_failed");
  }
  assert.equal(model.asked.length, 0);
});

test("an edit by hand during a repair is not overwritten", async (t) => {
  const { model, box } = await open(t);
  await box.create("fragile", module(THROWS));
  const byHand = `export const description = "Mine."; export const run = () => "mine";`;
  model.will(() => {
    box.write("fragile.js", byHand);
    return fenced(module("return 'mended'"));
  });
  assert.match((await box.call("fragile")).repair, /not kept/);
  assert.equal(box.read("fragile.js"), byHand);
});
