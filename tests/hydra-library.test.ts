import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Deck } from "./support/deck.ts";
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
  write,
} from "./support/hydra.ts";

const linkTo = (code) =>
  `https://hydra.ojack.xyz/?code=${encodeURIComponent(btoa(encodeURIComponent(code)))}`;
const codeOf = (link) => decodeURIComponent(atob(new URL(link).searchParams.get("code") ?? ""));

test("a saved piece comes back with its authors and settings", async (t) => {
  const deck = await Deck.start(t);
  await refused("empty", deck.call("hydra_save", { name: "nothing" }));
  await write(deck, "a", RED);
  await write(deck, "b", "solid(0, 1, 0).out(o2)", OPERATOR);
  await accepted(deck.call("hydra_render", { output: "o2" }));
  await accepted(deck.call("hydra_transport", { speed: 0.5 }));
  const saved = await accepted(deck.call("hydra_save", { name: "Été set", tags: ["warm"] }));
  assert.equal(colourOf({ ok: true, pictures: [readFileSync(saved.thumbnail)] }), "00ff00");
  await refused("exists", deck.call("hydra_save", { name: "ÉTÉ SET".normalize("NFD") }));

  await accepted(deck.call("hydra_hush"));
  const loaded = await deck.call("hydra_load", { name: "été set", look: true });
  assert.deepEqual(
    [colourOf(loaded), await blocks(deck, "author")],
    ["00ff00", { a: "agent", b: "human" }],
  );
  assert.equal((await deck.call("hydra_state")).speed, 0.5);
  const missing = await refused("not_found", deck.call("hydra_load", { name: "été sett" }));
  assert.equal(missing.nearest, "Été set");

  await accepted(deck.call("hydra_save", { name: "other" }));
  await accepted(deck.call("hydra_save", { name: "Other", tags: ["cold"], overwrite: true }));
  writeFileSync(join(deck.home, "sketches", "cut.json"), "{");
  const names = async (args) =>
    (await deck.call("hydra_sketches", args)).sketches.map((it) => it.name);
  assert.deepEqual(await names({}), ["Other", "Été set"]);
  assert.deepEqual(await names({ query: "WARM" }), ["Été set"]);
  assert.deepEqual(await names({ limit: 1, offset: 1 }), ["Été set"]);
  assert.match((await deck.call("hydra_sketches")).damaged[0], /cut\.json is damaged/);
  await refused("damaged", deck.call("hydra_load", { name: "cut" }));
});

test("names stay in the library", async (t) => {
  const deck = await Deck.start(t);
  await write(deck, "a", RED);
  await accepted(deck.call("hydra_save", { name: "good" }));
  for (const name of [
    "../document",
    "..\\document",
    join(deck.home, "document"),
    "..",
    "",
    "NUL",
    "c:x",
    "../x.js",
  ]) {
    await refused("bad_name", deck.call("hydra_save", { name, overwrite: true }));
    await refused("bad_name", deck.call("hydra_load", { name }));
  }
  assert.deepEqual(readdirSync(join(deck.home, "sketches")).sort(), ["good.json", "good.png"]);
});

test("a .js file loads however it was saved", async (t) => {
  const deck = await Deck.start(t);
  const text = `// @block thème\n// été\n${GREEN}\n\n// @block show\nrender(o0)\n`;
  const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
  mkdirSync(join(deck.home, "sketches"), { recursive: true });
  const files = [
    [join(deck.folder, "my set.js"), Buffer.from(text.normalize("NFC"))],
    [join(deck.folder, "BOM.JS"), Buffer.from(windows)],
    ["~/utf-16.js", Buffer.from(windows, "utf16le"), join(deck.folder, "utf-16.js")],
    ["near.js", Buffer.from(text), join(deck.home, "sketches", "near.js")],
  ] as const;
  for (const [name, bytes, path = name] of files) {
    writeFileSync(path, bytes);
    await accepted(deck.call("hydra_hush"));
    assert.equal(colourOf(await deck.call("hydra_load", { name, look: true })), "00ff00");
    assert.equal((await deck.call("hydra_document")).text, text);
  }
  const name = join(deck.folder, "bad.js");
  await refused("not_found", deck.call("hydra_load", { name }));
  writeFileSync(name, Buffer.from(text, "latin1"));
  assert.match((await refused("bad_file", deck.call("hydra_load", { name }))).say, /UTF-8/);
  writeFileSync(name, `${text}\nosc().kalied().out()`);
  assert.equal(
    (await refused("dry_run_failed", deck.call("hydra_load", { name }))).errors[0].line,
    8,
  );
});

test("hydra_load opens no other kind of file, and none of the deck's own", async (t) => {
  const deck = await Deck.start(t);
  const key = join(deck.home, "operator.key");
  mkdirSync(join(deck.home, "sketches"), { recursive: true });
  mkdirSync(join(deck.folder, "folder.js"));
  writeFileSync(join(deck.home, "private.js"), RED);
  for (const link of ["key.js", "deck hôme/sketches/key.js", "deck hôme/sketches/key.json"]) {
    symlinkSync(key, join(deck.folder, link));
  }
  for (const [name, error] of [
    [key, "bad_name"],
    [join(deck.folder, "key.js"), "bad_file"],
    [join(deck.folder, "folder.js"), "bad_file"],
    [join(deck.home, "private.js"), "bad_file"],
    ["key.js", "bad_name"],
    ["key", "damaged"],
  ]) {
    const refusal = await refused(error, deck.call("hydra_load", { name }));
    assert.ok(!JSON.stringify(refusal).includes(deck.operatorKey));
  }
});

test("links from the official editor load", async (t) => {
  const deck = await Deck.start(t);
  const code = `${BLUE} // é ~~~`;
  const link = linkTo(code);
  assert.match(link, /%2B/);
  for (const name of [link, link.replaceAll("%2B", "+"), link.replaceAll("%2B", " ")]) {
    await accepted(deck.call("hydra_load", { name }));
    assert.deepEqual(await blocks(deck), { main: code });
  }
  await refused("sketch_id", deck.call("hydra_load", { name: `${link}&sketch_id=example_3` }));
  await refused("bad_link", deck.call("hydra_load", { name: "https://hydra.ojack.xyz/" }));
  await refused("dry_run_failed", deck.call("hydra_load", { name: linkTo("osc(") }));
  assert.equal(await colour(deck), "0000ff");
});

test("a share link shows the same picture when its text runs as one script", async (t) => {
  const deck = await Deck.start(t);
  await refused("empty", deck.call("hydra_share_url"));
  await write(deck, "level", "level = 0");
  await write(deck, "red", "const x = 1; var v = 1; solid(() => x * v, 0, 0).out(o1)");
  await write(deck, "green", "const x = level; var v = 0; solid(0, x, v).out(o2)");
  await write(deck, "blue", "[0].forEach(() => solid(0, 0, () => speed).out(o3))");
  await write(deck, "level", "level = 1");
  await write(deck, "mix", "src(o1).add(o2).add(o3).out(o0); render(o3); speed = 1");
  await accepted(deck.call("hydra_render", { output: "o0" }));
  await accepted(deck.call("hydra_transport", { speed: 0.2 }));
  await write(deck, "green", "const x = level; var v = 0; solid(0, x, v).out(o2)");
  await write(deck, "level", "level = 1.0");
  const original = await blocks(deck);
  const { url, warnings } = await accepted(deck.call("hydra_share_url"));
  assert.deepEqual(warnings, []);

  const settled = async () =>
    colourOf(await deck.call("hydra_look", { frames: 4, seconds: 0.4 }), 0.8, 0.8);
  assert.equal(await settled(), "ffff33");
  await accepted(deck.call("hydra_hush"));
  await write(deck, "whole", codeOf(url).replaceAll("// @block", "//"));
  assert.equal(await settled(), "ffff33");

  await accepted(deck.call("hydra_load", { name: url }));
  assert.deepEqual(await blocks(deck), {
    ...original,
    "set-view": "render(o0)",
    "set-speed": "speed = 0.2",
  });
});

test("a sketch that a save replaces is kept", async (t) => {
  const deck = await Deck.start(t);
  for (const code of [RED, BLUE]) {
    await write(deck, "a", code);
    await accepted(deck.call("hydra_save", { name: "set", overwrite: true }));
  }
  const folder = join(deck.home, "sketches", "replaced");
  const kept = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
  assert.deepEqual(
    kept.map((json) => JSON.parse(json).piece.blocks[0].code),
    [RED],
  );
  assert.equal((await deck.call("hydra_sketches")).total, 1);
});
