// The tools that a new toolbox has.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PNG } from "pngjs";
import { until } from "./support/deck.ts";
import { colour } from "./support/hydra.ts";
import { Box, FRONT_PAGE, pointedAt, site } from "./support/toolbox.ts";

test("the web tools read what their sites send", async (t) => {
  const pages = {
    "/": FRONT_PAGE,
    "/page": "<title>Hé</title><style>p{}</style><h1>One</h1><p>Two<script>no()</script>",
    "/v6/latest/USD": JSON.stringify({ rates: { EUR: 0.9 } }),
    "/api/rest_v1/page/summary/Live_coding": JSON.stringify({ title: "LC", extract: "It is." }),
  };
  const web = await site(t, ({ url }, response) => {
    if (url === "/short") return response.writeHead(301, { location: "/page" }).end();
    response.writeHead(pages[url] ? 200 : 404, { "content-type": "text/html" }).end(pages[url]);
  });
  const box = await Box.open(t, { toolbox: { allow_private: [web.host] } });
  const result = async (name, given) => {
    const { code } = await box.call("view_tool_source", { name });
    box.write(`${name}.js`, pointedAt(code, web));
    const answer = await box.call(name, given);
    assert.ok(answer.ok, answer.say);
    return answer.result;
  };

  const stories = await result("scrape_hacker_news", { count: 3 });
  assert.deepEqual(stories[0], {
    title: "Feedback & you",
    url: `${web.url}/item?id=0`,
    points: 159,
  });
  assert.deepEqual([stories.length, stories[2].points], [3, null]);
  const page = await result("fetch_webpage", { url: `${web.url}/short` });
  assert.deepEqual([page.title, page.text, page.url], ["Hé", "One\nTwo", `${web.url}/page`]);
  assert.equal((await result("url_unshorten", { url: `${web.url}/short` })).url, `${web.url}/page`);
  const money = await result("currency_convert", { amount: 100, from: "usd", to: "eur" });
  assert.equal(money.converted, 90);
  assert.equal((await result("wiki_summary", { topic: "Live coding" })).summary, "It is.");
  assert.equal(
    await result("hash_text", { text: "é" }),
    createHash("sha256").update("é").digest("hex"),
  );
});

test("the tools for visuals take a palette, vary a block, and build up to a drop", async (t) => {
  const box = await Box.open(t);
  const flag = new PNG({ width: 64, height: 64 });
  for (let at = 0; at < 64 * 64; at++) {
    flag.data.set(at % 64 < 48 ? [255, 128, 0, 255] : [0, 0, 255, 255], at * 4);
  }
  mkdirSync(join(box.home, "media"), { recursive: true });
  writeFileSync(join(box.home, "media", "flag.png"), PNG.sync.write(flag));
  await box.call("hydra_transport", { width: 160, height: 90, bpm: 240 });
  const taken = await box.call("palette_from_picture", { picture: "flag.png", colors: 2 });
  assert.deepEqual(taken.result.palette, [
    { hex: "#ff8000", hydra: "color(1, 0.5, 0)", share: 0.75 },
    { hex: "#0000ff", hydra: "color(0, 0, 1)", share: 0.25 },
  ]);
  const missing = await box.call("palette_from_picture", { picture: "no.png" });
  assert.match(missing.result.why, /cannot open/);

  await box.call("hydra_block", { name: "base", code: "solid(0.2, 0.4, 0.2).out(o0)" });
  const varied = await box.call("block_variations", { block: "base" });
  assert.equal(new Set(varied.result.variations).size, 4);
  assert.equal(PNG.sync.read(varied.pictures[0]).width, 320);

  const onScreen = async () =>
    (await box.call("palette_from_picture", { colors: 1 })).result.palette[0].hex;
  assert.equal(await onScreen(), "#336633");
  const built = await box.call("build_and_drop", { bars: 16, drop: "solid(1, 0, 1)" });
  assert.ok(Math.abs(built.result.drops_in - built.result.starts_in - 16) < 1e-6);
  await until(async () => !["#336633", "#ff00ff"].includes(await onScreen()));
  await box.call("hydra_transport", { speed: 50 });
  await until(async () => (await onScreen()) === "#ff00ff");
});

test("a build starts from the picture on screen, the second time too", async (t) => {
  const box = await Box.open(t);
  await box.call("hydra_block", { name: "base", code: "solid(0, 0, 1).out(o1)\nrender(o1)" });
  for (let round = 0; round < 2; round++) {
    assert.equal((await box.call("build_and_drop", { bars: 256 })).result.output, "o3");
    assert.equal(await colour(box), "0000ff");
  }
});
