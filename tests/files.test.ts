// `check` and `render`, which need no deck.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { PNG } from "pngjs";
import { Deck, finished, until } from "./support/deck.ts";

function withSketch(t: TestContext, code: string | Buffer) {
  const deck = new Deck(t);
  writeFileSync(join(deck.folder, "my set.js"), code);
  const render = (...args: string[]) => deck.cli(["render", "my set.js", ...args]);
  const read = (name: string) => readFileSync(join(deck.folder, name));
  const drafts = () => readdirSync(deck.folder).filter((name) => name.endsWith(".part"));
  return { deck, render, read, drafts };
}

test("check passes a sketch that plays, and starts no deck", async (t) => {
  const { deck } = withSketch(t, "osc(4).out()");
  const { code, stdout } = await deck.cli(["check", "my set.js"]);
  assert.deepEqual([code, stdout], [0, "my set.js plays.\n"]);
  assert.equal(JSON.parse((await deck.cli(["check", "my set.js", "--json"])).stdout).ok, true);
  assert.ok(!existsSync(join(deck.home, "running.json")));
});

test("check points at the file's own line, however the file was saved", async (t) => {
  const text = "// @block a\nosc().out(o1)\n\n// @block b\n// é\n  oscc(4).out()\n";
  const crlf = text.replaceAll("\n", "\r\n");
  for (const saved of [text, `\ufeff${crlf}`, Buffer.from(`\ufeff${crlf}`, "utf16le")]) {
    const { deck } = withSketch(t, saved);
    const { code, stdout } = await deck.cli(["check", "my set.js"]);
    assert.equal(code, 1);
    assert.match(
      stdout,
      /^my set\.js:6:3: error: .*oscc.*\n {4}6 \| {3}oscc\(4\)\.out\(\)\n {6}\| {3}\^\n {2}hint: .*osc/,
    );
    const { ok, errors } = JSON.parse((await deck.cli(["check", "my set.js", "--json"])).stdout);
    assert.deepEqual(
      [ok, errors[0].line, errors[0].column, errors[0].nearest],
      [false, 6, 3, "osc"],
    );
  }
});

test("a file that cannot be read is trouble, not a verdict", async (t) => {
  const { code, stderr } = await new Deck(t).cli(["check", "absent.js"]);
  assert.equal(code, 2);
  assert.match(stderr, /absent\.js/);
});

test("an empty file neither plays nor renders as black", async (t) => {
  const { deck, render } = withSketch(t, "\r\n");
  for (const { code, stderr } of [
    await deck.cli(["check", "my set.js"]),
    await render("-o", "-"),
  ]) {
    assert.deepEqual([code, stderr], [2, "error: my set.js has no code in it\n"]);
  }
});

test("render ticks before each frame, and writes the same pixels to every sink", async (t) => {
  const { render, read } = withSketch(t, "solid(() => time, 0, 1).out()");
  const options = ["--size", "4x2", "--fps", "5", "--seconds", "0.6"];
  const frames = [51, 102, 153].map((red) =>
    Buffer.alloc(4 * 2 * 4, Buffer.from([red, 0, 255, 255])),
  );
  assert.deepEqual((await render("-o", "-", ...options)).bytes, Buffer.concat(frames));
  assert.equal((await render("-o", "clip.rgba", ...options)).code, 0);
  assert.deepEqual(read("clip.rgba"), Buffer.concat(frames));
  const { stdout, stderr } = await render("-o", "Last Frame.PNG", ...options);
  assert.deepEqual([stdout, stderr], ["", "Wrote frame 3 at 4x2 to Last Frame.PNG.\n"]);
  assert.deepEqual(PNG.sync.read(read("Last Frame.PNG")).data, frames[2]);
});

test("render finds media beside the sketch, and puts the top row first", async (t) => {
  const deck = new Deck(t);
  const image = new PNG({ width: 1, height: 2 });
  image.data = Buffer.from([255, 0, 0, 255, 0, 0, 255, 255]);
  mkdirSync(join(deck.folder, "set"));
  writeFileSync(join(deck.folder, "set/flag.png"), PNG.sync.write(image));
  writeFileSync(join(deck.folder, "set/a.js"), 's0.initImage("flag.png"); src(s0).out()');
  assert.deepEqual(
    (await deck.cli(["render", "set/a.js", "-o", "-", "--size", "1x2"])).bytes,
    image.data,
  );
});

test("a refused render leaves the old file as it was", async (t) => {
  const { deck, render, read, drafts } = withSketch(t, "osc(.out()");
  writeFileSync(join(deck.folder, "old.png"), "precious");
  const { code, stderr } = await render("-o", "old.png", "--overwrite");
  assert.equal(code, 1);
  assert.match(stderr, /^my set\.js:1:\d+: error/);
  assert.deepEqual([read("old.png").toString(), drafts()], ["precious", []]);
});

for (const name of ["long.rgba", "long.mp4"]) {
  test(`an interrupted render leaves nothing of ${name} behind`, async (t) => {
    const { deck, drafts } = withSketch(t, "osc().out()");
    const child = deck.spawn(["render", "my set.js", "-o", name, "--size=8x8", "--seconds=9999"]);
    const ended = finished(child);
    await until(() => drafts().some((name) => statSync(join(deck.folder, name)).size > 0));
    child.kill("SIGINT");
    assert.equal((await ended).code, 130);
    assert.deepEqual([drafts(), existsSync(join(deck.folder, name))], [[], false]);
  });
}

test("render names a bad option before it draws", async (t) => {
  const { render } = withSketch(t, "osc().out()");
  for (const [args, fault] of [
    [["-o", "clip.avi"], /must end in \.mp4, .* or \.rgba/],
    [["-o", "nowhere/a.png"], /nowhere\/a\.png: its folder does not exist/],
    [["-o", "a.png", "--size", "9000x1"], /sides from 1 to 8192/],
    [["-o", "a.png", "--fps", "NaN"], /a number above 0/],
    [["-o", "a.png", "--frames", "0"], /--frames/],
    [["-o", "a.png", "--frames", "2", "--seconds", "1"], /cannot be used with/],
  ] as [string[], RegExp][]) {
    const { code, stderr } = await render(...args);
    assert.equal(code, 2);
    assert.match(stderr, fault);
  }
});
