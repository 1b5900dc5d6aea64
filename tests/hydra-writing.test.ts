import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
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
  solidPng,
  write,
} from "./support/hydra.ts";

test("blocks share outputs, and a drop hands an output back", async (t) => {
  const deck = await Deck.start(t);
  const first = await accepted(deck.call("hydra_block", { name: "a", code: RED, look: true }));
  assert.deepEqual([first.change, first.blocks], [1, [{ name: "a", outputs: ["o0"] }]]);
  assert.deepEqual([colourOf(first), first.look.surface], ["ff0000", "native"]);
  await write(deck, "b", GREEN);
  assert.equal(await colour(deck), "00ff00");

  const state = await accepted(deck.call("hydra_state"));
  assert.deepEqual([state.surface, state.tabs, state.showing], ["native", [], "o0"]);
  assert.deepEqual(state.blocks[1], { name: "b", author: "agent", outputs: ["o0"] });
  const { text } = await deck.call("hydra_document");
  assert.equal(text, `// @block a\n${RED}\n\n// @block b\n${GREEN}\n`);

  assert.equal(colourOf(await deck.call("hydra_drop", { name: "b", look: true })), "ff0000");
  assert.equal(colourOf(await deck.call("hydra_drop", { name: "a", look: true })), "000000");
  await refused("no_block", deck.call("hydra_drop", { name: "a" }));
});

test("a refused write changes nothing, and points into the text that was sent", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED);
  const code = `\ufeff// @block a\r\n${GREEN}\r\n\r\n// @block b\r\n\r\nosc()\r\n  .kalied(4).out(o1)`;
  for (const tool of ["hydra_sketch", "hydra_check", "hydra_preview"]) {
    const [error] = (await refused("dry_run_failed", deck.call(tool, { code }))).errors;
    assert.deepEqual(
      [error.block, error.line, error.block_line, error.nearest, error.code],
      ["b", 7, 2, "kaleid", "  .kalied(4).out(o1)"],
    );
  }
  const block = (name, code) => deck.call("hydra_block", { name, code });
  assert.equal((await refused("dry_run_failed", block("a", "\n\nosc(1 2)"))).errors[0].line, 3);
  await refused("needs_browser", block("a", "const p = new P5()"));
  await refused("bad_name", block("two words", GREEN));
  await refused("bad_name", block("@view", GREEN));
  await refused("marker_in_block", block("a", `${GREEN}\n// @block b\n${BLUE}`));
  await refused("no_code", block("a", " \n"));
  await refused("too_large", block("a", `// ${"x".repeat(400_000)}`));
  await refused("duplicate_block", deck.call("hydra_sketch", { code: "//@block a\n//@block a" }));
  assert.deepEqual([await blocks(deck), await colour(deck)], [{ a: RED }, "ff0000"]);
  assert.equal((await deck.call("hydra_history")).last, 1);
});

test("validate=false lets through only what the picture survives", async (t) => {
  const deck = await Deck.start(t);
  const block = (code, validate) => deck.call("hydra_block", { name: "a", code, validate });
  const early = "solid(() => glow, 0, 1).out()";
  await refused("dry_run_failed", block(early, true));
  assert.match((await accepted(block(early, false))).warnings[0].message, /glow/);
  await refused("dry_run_failed", block("while (true) {}", false));
  await refused("dry_run_failed", block("let n = 0; update = () => { while (n++ > 30); }", false));
  await write(deck, "b", "glow = 1");
  assert.equal(await colour(deck), "ff00ff");
});

test("a block that another needs cannot be dropped", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "level", "level = () => 1");
  await write(deck, "user", "solid(level, 0, 0).out()");
  const refusal = await refused("dry_run_failed", deck.call("hydra_drop", { name: "level" }));
  assert.equal(refusal.errors[0].block, "user");
});

test("an agent changes a person's blocks only with take", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "mine", RED);
  await accepted(deck.call("hydra_save", { name: "saved" }));
  await write(deck, "mine", GREEN, OPERATOR);
  const definition = { name: "fx", type: "color", glsl: "return _c0;" };
  await accepted(deck.call("hydra_define", definition, OPERATOR));
  const attempts = [
    ["hydra_block", "human_block", { name: "mine", code: BLUE }],
    ["hydra_crossfade", "human_block", { name: "mine", code: BLUE }],
    ["hydra_drop", "human_block", { name: "mine" }],
    ["hydra_define", "human_block", definition],
    ["hydra_sketch", "human_blocks", { code: BLUE }],
    ["hydra_load", "human_blocks", { name: "saved" }],
    ["hydra_undo", "human_blocks", { to: 1 }],
  ] as const;
  for (const [tool, error, args] of attempts) {
    await refused(error, deck.call(tool, args));
    await accepted(deck.call(tool, { ...args, take: true }));
    await accepted(deck.call("hydra_undo"));
    assert.deepEqual(await blocks(deck, "author"), { mine: "human", "define-fx": "human" }, tool);
  }
  const { text } = await deck.call("hydra_document");
  await accepted(deck.call("hydra_sketch", { code: `${text}// @block more\n${BLUE}` }));
  assert.deepEqual(Object.values(await blocks(deck, "author")), ["human", "human", "agent"]);
});

test("check and preview know the piece, and leave it alone", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "level", "level = 1");
  await write(deck, "base", RED, OPERATOR);
  const code = "solid(0, level, 0).out()";
  assert.deepEqual((await accepted(deck.call("hydra_check", { code }))).blocks[0].outputs, ["o0"]);
  await refused("dry_run_failed", deck.call("hydra_check", { code, alone: true }));
  await refused("dry_run_failed", deck.call("hydra_check", { code, name: "level" }));
  const preview = (args) => accepted(deck.call("hydra_preview", args));
  assert.equal(colourOf(await preview({ code, name: "base" })), "00ff00");
  const two = "// @block x\nsolid(0, 0, 1).out(o1)\n// @block show\nrender(o1)";
  assert.equal(colourOf(await preview({ code: two })), "0000ff");
  assert.equal(colourOf(await preview({ code: two, output: "o0" })), "ff0000");
  assert.deepEqual([await colour(deck), (await deck.call("hydra_state")).change], ["ff0000", 2]);
});

test("a crossfade passes through a mix, and its look shows the end", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED);
  const fade = await deck.call("hydra_crossfade", {
    name: "a",
    code: BLUE,
    seconds: 60,
    look: true,
  });
  assert.deepEqual([colourOf(fade), fade.look.surface], ["0000ff", "preview"]);
  await until(async () => /^(?!ff|00)..00(?!ff|00)..$/.test(await colour(deck)));
  await accepted(deck.call("hydra_crossfade", { name: "a", code: GREEN, seconds: 0.1 }));
  await until(async () => (await colour(deck)) === "00ff00");
});

test("hydra_define compiles first, keeps text as text, and reaches its users", async (t) => {
  const deck = await Deck.start(t);
  const inputs = [
    { name: "level", default: 1 },
    { name: "tint", type: "vec2", default: [0, 1] },
  ];
  const define = (glsl, name = "flat2") =>
    deck.call("hydra_define", { name, type: "src", glsl, inputs });
  const broken = await refused("dry_run_failed", define("float x = 1.0;\r\nreturn vec4(nope);"));
  assert.deepEqual([broken.errors[0].glsl.function, broken.errors[0].glsl.line], ["flat2", 2]);
  await refused("bad_name", define("return vec4(1.0);", "a'); hush(); ('"));
  await accepted(define('// "`${x}` \\n */\n// @block x\nreturn vec4(level, tint, 1.0);'));
  await write(deck, "user", "flat2().out()");
  assert.equal(await colour(deck), "ff00ff");
  await accepted(define("return vec4(tint, level, 1.0);"));
  assert.equal(await colour(deck), "00ffff");
  const { function: found } = await deck.call("hydra_reference", { name: "flat2" });
  assert.deepEqual([found.builtin, found.inputs[0].name], [false, "level"]);
  await accepted(deck.call("hydra_undo"));
  assert.equal(await colour(deck), "ff00ff");
});

test("the view, the clock and the size go to whoever set them last", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", `${RED}; solid(0, 1, 0).out(o1); solid(0, 0, 1).out(o2); render(o1)`);
  assert.equal(colourOf(await deck.call("hydra_render", { output: "o2", look: true })), "0000ff");
  const grid = await deck.call("hydra_render", { look: true });
  assert.deepEqual([grid.showing, colourOf(grid, 0.25, 0.25)], ["all", "ff0000"]);
  await write(deck, "show", "render(o1); speed = 3");
  assert.equal(await colour(deck), "00ff00");

  const set = await deck.call("hydra_transport", { speed: -0.5, bpm: 90, width: 64, height: 48 });
  assert.deepEqual([set.speed, set.bpm, set.size], [-0.5, 90, { width: 64, height: 48 }]);
  const read = await deck.call("hydra_transport");
  assert.deepEqual([read.speed, read.change], [-0.5, undefined]);
  for (const args of [{ width: 64 }, { width: 9000, height: 9 }, { speed: "fast" }]) {
    await refused("bad_arguments", deck.call("hydra_transport", args));
  }
  await accepted(deck.call("hydra_render", { output: "o3" }));
  await accepted(deck.call("hydra_sketch", { code: BLUE }));
  const state = await deck.call("hydra_state");
  assert.deepEqual([state.showing, state.bpm, state.size.width], ["o0", 90, 64]);
});

test("hydra_source loads and clears an image", async (t) => {
  const deck = await Deck.start(t);
  const source = (kind, target?) =>
    deck.call("hydra_source", { slot: "s1", kind, target, look: true });
  const name = `it's "é" \${x}.png`;
  writeFileSync(join(deck.home, "media", name), solidPng("336699"));
  await write(deck, "a", "src(s1).out()");
  const loaded = await accepted(source("image", name));
  assert.deepEqual(
    [loaded.status, loaded.size, colourOf(loaded)],
    ["live", { width: 8, height: 4 }, "336699"],
  );
  await refused("not_live", source("image", "missing.png"));
  await refused("bad_arguments", source("image"));
  assert.equal(await colour(deck), "336699");
  const cleared = await accepted(source("clear"));
  assert.deepEqual([cleared.status, colourOf(cleared)], ["empty", "000000"]);
});

test("hydra_look measures, and takes an output or a contact sheet", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", "osc(10, 1).out(); solid(1, 1, 1).out(o1)");
  const flags = async (args) => {
    const { black, blown_out, frozen } = await accepted(deck.call("hydra_look", args));
    return { black, blown_out, frozen };
  };
  assert.deepEqual(await flags({}), { black: false, blown_out: false, frozen: false });
  assert.deepEqual(await flags({ output: "o1" }), { black: false, blown_out: true, frozen: true });
  assert.deepEqual(await flags({ output: "o2" }), { black: true, blown_out: false, frozen: true });
  const single = await deck.call("hydra_look");
  assert.deepEqual([single.width, single.height], [640, 360]);
  const sheet = await deck.call("hydra_look", { frames: 4, seconds: 0.3 });
  assert.equal(sheet.times.length, 4);
  assert.ok(sheet.times[3] - sheet.times[0] > 0.2);
  await refused("bad_arguments", deck.call("hydra_look", { frames: 17 }));
});

test("code in a Markdown fence plays, and its errors keep their lines", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", `\`\`\`js\n${RED}\n\`\`\`\n`);
  assert.deepEqual(await blocks(deck), { a: RED });
  const { errors } = await deck.call("hydra_sketch", { code: "\n```\nosc()\n.kalied()\n```" });
  assert.equal(errors[0].line, 4);
});

test("hydra_define replaces one of Hydra's own functions only with take", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED, OPERATOR);
  const solid = { name: "solid", type: "src", glsl: "return vec4(1.0);" };
  await refused("builtin", deck.call("hydra_define", solid));
  await accepted(deck.call("hydra_define", { ...solid, take: true }));
  assert.equal(await colour(deck), "ffffff");
});
