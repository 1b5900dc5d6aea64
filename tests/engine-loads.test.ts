// Scripts and images: from servers, from the cache, and from the files that a sketch may read.

import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { assertPlays, assertRefused } from "./support/check.ts";
import { Deck } from "./support/deck.ts";
import { colour, serve, solidPng, write } from "./support/hydra.ts";

const defines = (rgb: string) =>
  `const brand = "é"; setFunction({ name: "paint", type: "src", inputs: [], glsl: "return vec4(${rgb}, 1);" })`;
const quoted = JSON.stringify;

test("a set plays from the cache when its server has gone", async (t) => {
  let isUp = true;
  const url = await serve(t, (request, response) => {
    if (!isUp) response.end("<html>Log in to the venue's network</html>");
    else response.end(request.url === "/a.png" ? solidPng("0000ff") : defines("1, 0, 0"));
  });
  const deck = await Deck.start(t);
  const code = `await loadScript("${url}/a.js"); s0.initImage("${url}/a.png"); paint().add(s0).out()`;
  await write(deck, "a", code);
  assert.equal(await colour(deck), "ff00ff");

  isUp = false;
  await deck.stop();
  await deck.start();
  assert.equal(await colour(deck), "ff00ff");
  await write(deck, "a", `${code}; src(s0).out()`);
  assert.equal(await colour(deck), "0000ff");
});

test("a script that was edited is loaded anew when its block is written", async (t) => {
  const deck = await Deck.start(t);
  const path = join(deck.folder, "my lïb.js");
  for (const [rgb, wanted] of [
    ["1, 0, 0", "ff0000"],
    ["0, 1.0, 0", "00ff00"],
  ]) {
    writeFileSync(path, defines(rgb));
    await write(deck, "a", `await loadScript(${quoted(path)}); paint().out() // ${wanted}`);
    assert.equal(await colour(deck), wanted);
  }
});

test("import() loads an extension as loadScript does, through edits", async (t) => {
  const files = {
    "/all.js": `${defines("1, 0, 0")}; export const level = await Promise.resolve(0.4)`,
    "/loop.js": `setFunction({ name: "loop", type: "color", inputs: [],
      glsl: "for (int i = 0; i < 5; ++i) _c0.b += 0.2; return _c0;" })`,
  };
  const url = await serve(t, (request, response) => {
    response.writeHead(request.url! in files ? 200 : 404).end(files[request.url!]);
  });
  const deck = await Deck.start(t);
  for (const edit of ["", "// again"]) {
    const code = `const { level } = await import("${url}/all.js"); await import ('${url}/loop.js')
      if ("import(" !== "imp" + "ort(" || "brand" in window) throw "leaked"
      paint().add(solid(0, level)).loop().out() ${edit}`;
    await write(deck, "a", code);
    assert.equal(await colour(deck), "ff66ff");
  }
  await assertRefused(deck, `await import("${url}/none.js")`, { at: "1:7", says: /404/ });
});

test("a load that fails names the cause", async (t) => {
  const url = await serve(t, (request, response) => {
    const bodies = {
      "/page": "<!doctype html>",
      "/broken.js": "\n)",
      "/dom.js": "document.querySelector('p')",
    };
    response.writeHead(request.url! in bodies ? 200 : 404).end(bodies[request.url!]);
  });
  const deck = await Deck.start(t);
  await assertRefused(deck, `\nawait loadScript("${url}/none.js")`, {
    kind: "load",
    at: "2:7",
    says: /404/,
  });
  await assertRefused(deck, `await loadScript("${url}/page")`, { says: /web page/ });
  await assertRefused(deck, `await loadScript("${url}/broken.js")`, {
    says: /broken.js: SyntaxError/,
  });
  await assertRefused(deck, `await loadScript("${url}/dom.js")`, { kind: "needs_browser" });
  await assertRefused(deck, `s0.initImage("${url}/page")`, { says: /not a PNG/ });
  await assertRefused(deck, `s0.initImage("none.png")`, { says: /cannot open/ });
});

test("images come from files, file URLs and data URLs", async (t) => {
  const deck = await Deck.start(t);
  const png = solidPng("ff8000");
  const path = join(deck.folder, "Bühne 1.PNG");
  mkdirSync(join(deck.home, "media"), { recursive: true });
  for (const file of [path, join(deck.home, "media", "near.png")]) writeFileSync(file, png);
  const targets = [
    path,
    "~/Bühne 1.PNG",
    "near.png",
    pathToFileURL(path).href,
    `data:image/png;base64,${png.toString("base64")}`,
  ];
  for (const target of targets) {
    await deck.call("hydra_hush");
    await write(deck, "a", `s1.initImage(${quoted(target)}); src(s1).out()`);
    assert.equal(await colour(deck), "ff8000", target);
  }
});

test("a sketch cannot read the deck's secrets, or any file as text", async (t) => {
  const deck = await Deck.start(t, { HYDRA_DECK_TOKEN: "a-token-from-the-environment" });
  const [key, link, notes] = [
    join(deck.home, "operator.key"),
    join(deck.folder, "link.js"),
    join(deck.folder, "notes.txt"),
  ];
  symlinkSync(key, link);
  writeFileSync(notes, "private_words");
  for (const path of [key, link, notes, "../operator.key", "../running.json"]) {
    const answer = await deck.call("hydra_check", { code: `await loadScript(${quoted(path)})` });
    assert.equal(answer.errors[0].kind, "load", path);
    assert.doesNotMatch(
      quoted(answer),
      new RegExp(`${deck.operatorKey}|${deck.token}|private_words`),
    );
  }
  await assertPlays(
    deck,
    `for (const name of ["host", "std", "os", "process", "require"]) if (name in globalThis) throw name`,
  );
});
