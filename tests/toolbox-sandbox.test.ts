// What a tool can do, and what stops it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { PNG } from "pngjs";
import { isAlive, until } from "./support/deck.ts";
import { KEY } from "./support/model.ts";
import { Box, module, site } from "./support/toolbox.ts";

/** The deck's sandbox children. */
function sandboxes(box) {
  const read = (path) => {
    try {
      return readFileSync(`/proc/${path}`, "utf8");
    } catch {
      return "";
    }
  };
  return readdirSync(`/proc/${box.pid}/task`)
    .flatMap((task) => read(`${box.pid}/task/${task}/children`).split(" "))
    .filter((pid) => pid && read(`${pid}/cmdline`).includes("--toolbox-sandbox"));
}

test("a tool has URLs, codecs, hashes, timers, HTML and pictures", async (t) => {
  const box = await Box.open(t);
  const portable = `
    const url = new URL("../é b?q=1&q=2#top", "https://user@Bücher.test:443/a/c/d");
    url.searchParams.set("q", "x y&z"); url.port = 81;
    const order = [];
    setTimeout(() => order.push("late"), 30); setTimeout(() => order.push("soon"));
    clearTimeout(setTimeout(() => order.push("never")));
    await new Promise((done) => setTimeout(done, 60));
    const bytes = new TextEncoder().encode("é😀\\ud800");
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
    return [url.href, url.origin, [...new URLSearchParams("?a=%C3%A9+b")], order, [...bytes],
      new TextDecoder("latin1").decode(bytes.subarray(0, 2)), btoa("hi"), [...digest]];`;
  const inNode = await Object.getPrototypeOf(async () => {}).constructor(portable)();
  assert.deepEqual((await box.attempt(portable)).result, inNode);

  const html = await box.attempt(`
    const page = parseHtml("<title> T </title><ul><li id=a>1 &amp; <b>2</b><li class=x>3</ul>");
    page.querySelector("b").remove(); console.log("seen", { n: 1 });
    const first = page.querySelector("ul > li");
    return [page.title, first.id, first.textContent, first.nextElementSibling.outerHTML, hash("md5", "é")];`);
  const md5 = createHash("md5").update("é").digest("hex");
  assert.deepEqual(html.result, ["T", "a", "1 & ", '<li class="x">3</li>', md5]);
  assert.deepEqual(html.console, ['seen {"n":1}']);

  const collections = await box.attempt(`return new Map([["a", new Set([1, 1, 2])]])`);
  assert.deepEqual(collections.result, { a: [1, 2] });

  const drawn = await box.attempt(`return { it: new Picture(4, 2).fill([9, 8, 7], 1, 1, 9, 9) }`);
  assert.deepEqual(drawn.result, { it: "[picture 1]" });
  const { data } = PNG.sync.read(drawn.pictures[0]);
  assert.deepEqual([...data.subarray(16, 24)], [0, 0, 0, 0, 9, 8, 7, 255]);
  const noise = await box.attempt(`const it = new Picture(2400, 300);
    for (let at = 0; at < it.data.length; at += 60000) crypto.getRandomValues(it.data.subarray(at, at + 60000));
    return it;`);
  assert.ok(noise.pictures[0].length <= 700_000 && PNG.sync.read(noise.pictures[0]).width < 2000);
});

test("runaway tools are stopped, and the deck plays on", async (t) => {
  // Only what must run out of time has little of it, so that a busy machine changes no verdict.
  const hasty = await Box.open(t, { toolbox: { seconds: 2 } });
  const box = await Box.open(t, { toolbox: { memory_mb: 32 } });
  await box.call("hydra_block", { name: "base", code: "solid(1, 0, 0).out()" });
  const { pid } = box;
  for (const [body, error, say = /./] of [
    ["for (;;);", "tool_timeout"],
    ["/(a+)+$/.test('a'.repeat(60) + 'b')", "tool_timeout"],
    ["const all = []; for (;;) all.push(new Uint8Array(1e5))", "tool_memory"],
    ["let list; for (;;) list = { list, a: 1, b: 2, c: [list] }", "tool_memory"],
    ["for (;;) try { console.log('x'.repeat(999)) } catch {}", "tool_output"],
    ["return 'x'.repeat(1e6)", "tool_output"],
    ["return Array(5).fill(new Picture(1, 1))", "tool_output"],
    ["const down = () => down() + 1; down()", "tool_failed", /stack/],
    ["await new Promise(() => {})", "tool_failed", /never settles/],
    ["setTimeout(() => null.x); await sleep(99)", "tool_failed", /TypeError/],
    ["throw { why: 1 }", "tool_failed", /{"why":1}/],
  ]) {
    const stopped = await (error === "tool_timeout" ? hasty : box).attempt(body);
    assert.equal(stopped.error, error, `${body}: ${stopped.say}`);
    assert.match(stopped.say, say);
  }

  const tools = { tools: ["ping", "pong", "fork"] };
  await box.create("ping", module(`return deck.call("pong")`, tools));
  await box.create("pong", module(`return deck.call("ping")`, tools));
  assert.match((await box.call("ping")).say, /more than 8 deep/);
  const twice = `for (;;) await Promise.allSettled([deck.call("fork"), deck.call("fork")])`;
  await hasty.create("fork", module(twice, tools));
  assert.equal((await hasty.call("fork")).error, "tool_timeout");
  if (process.platform === "linux") await until(() => sandboxes(hasty).length <= 2);
  await until(async () => (await hasty.attempt("return 'well'")).result === "well");

  assert.equal((await box.attempt("return 'well'")).result, "well");
  assert.equal(box.pid, pid);
  const { data } = PNG.sync.read((await box.call("hydra_look")).pictures[0]);
  assert.deepEqual([...data.subarray(0, 3)], [255, 0, 0]);
});

test("a tool finds no way out, and leaves nothing behind for the next", async (t) => {
  const box = await Box.open(t, {}, { ANTHROPIC_API_KEY: KEY });
  const found = await box.attempt(`
    const names = ["process", "require", "std", "os", "Deno", "host", "driver", "scriptArgs"];
    const imports = await Promise.allSettled(["fs", "qjs:os", "std", "./hash_text.js"].map((it) => import(it)));
    globalThis.left = Object.prototype.left = 1;
    return [names.filter((name) => name in globalThis), imports.filter((it) => it.value).length];`);
  assert.deepEqual(found.result, [[], 0]);
  assert.equal((await box.attempt("return typeof left")).result, "undefined");
  const file = await box.attempt(`await fetch("file://${box.home}/token")`, { hosts: ["*"] });
  assert.equal(file.cause, "not_granted");
  assert.equal((await box.attempt(`await deck.call("hydra_hush")`)).cause, "not_granted");
  const carried = `await deck.call("run_tool", { name: "hydra_hush" })`;
  assert.match((await box.attempt(carried, { tools: ["run_tool"] })).say, /cannot call run_tool/);

  if (process.platform !== "linux") return;
  const children = sandboxes(box);
  assert.ok(children.length > 0);
  for (const pid of children) {
    assert.doesNotMatch(readFileSync(`/proc/${pid}/environ`, "utf8"), /KEY|HYDRA/);
    assert.match(readFileSync(`/proc/${pid}/limits`, "utf8"), /Max open files +0 +0/);
  }
  await box.kill();
  await until(() => !children.some((pid) => isAlive(Number(pid))));
});

test("fetch reaches declared hosts alone, and private ones only if allowed", async (t) => {
  const closed = await site(t, (_, response) => response.end("closed"));
  const other = await site(t, ({ headers }, response) => response.end(`${headers.authorization}`));
  const open = await site(t, (request, response) => {
    const to = new URL(request.url, "http://x").searchParams.get("to");
    if (to !== null) response.writeHead(302, { location: to || request.url }).end();
    else if (request.url === "/huge") response.end(Buffer.alloc(9 << 20));
    else request.pipe(response.writeHead(201, { "x-host": request.headers.host }));
  });
  const box = await Box.open(t, { toolbox: { allow_private: [open.host, other.host] } });
  const get = (url, hosts, options = {}) =>
    box.attempt(
      `const it = await fetch("${url}", ${JSON.stringify(options)});
       return [it.status, await it.text(), it.headers.get("X-Host")];`,
      { hosts },
    );

  const posted = await get(open.url, [open.host], {
    method: "post",
    body: "é",
    headers: { Host: "b" },
  });
  assert.deepEqual([posted.result], [[201, "é", open.host]]);
  const secret = { headers: { Authorization: "secret" } };
  assert.equal((await get(`${open.url}/?to=${other.url}`, ["*"], secret)).result[1], "undefined");
  for (const [url, hosts, cause] of [
    [other.url, [open.host], "not_granted"],
    [`${open.url}/?to=${other.url}`, [open.host], "not_granted"],
    [closed.url, ["*"], "private_address"],
    [`http://localhost:${closed.port}`, ["*"], "private_address"],
    [`http://2130706433:${closed.port}`, ["*"], "private_address"],
    [`http://[::ffff:127.0.0.1]:${closed.port}`, ["*"], "private_address"],
    [`${open.url}/?to=${closed.url}`, ["*"], "private_address"],
    [`${open.url}/?to=http://localhost:${closed.port}`, ["*"], "private_address"],
    [`${open.url}/?to=`, ["*"], "fetch_failed"],
    [`${open.url}/huge`, ["*"], "too_large"],
  ]) {
    assert.equal((await get(url, hosts)).cause, cause, url);
  }
  assert.deepEqual([closed.seen, other.seen], [[], ["GET /"]]);
  const many = `return (await Promise.all(Array.from({ length: 30 }, () => fetch("${open.url}")))).length`;
  assert.equal((await box.attempt(many, { hosts: ["*"] })).result, 30);

  await box.create("post", module(`await fetch("${open.url}", args)`, { hosts: ["*"] }));
  await box.call("show_start");
  assert.equal((await box.call("post", { method: "PUT" })).error, "show_locked");
  assert.ok((await box.call("post")).ok);
});

test("a tool has an agent's rights, whoever runs it and during a show", async (t) => {
  const box = await Box.open(t);
  const operator = { operator: true };
  await box.create("relay", module("return deck.call(args.tool, args.given)", { tools: ["*"] }));
  const relay = (tool, given, options) => box.call("relay", { tool, given }, options);
  const block = (name) => ({ name, code: "osc().out(o1)" });
  assert.ok((await relay("hydra_block", block("fx"), operator)).ok);
  assert.equal((await box.call("hydra_document")).blocks[0].author, "agent");
  assert.equal((await relay("toolbox_settings", {}, operator)).cause, "operator_only");

  await box.call("show_start", { allow: ["block:fx"] }, operator);
  assert.ok((await relay("hydra_block", { name: "fx", code: "noise().out(o1)" })).ok);
  for (const options of [{}, operator]) {
    assert.equal((await relay("hydra_block", block("base"), options)).error, "show_locked");
    assert.equal((await relay("show_end", {}, options)).ok, false);
  }
  const code = module("return 1");
  for (const [tool, given] of [
    ["create_tool", { name: "more", description: "More.", code }],
    ["remove_tool", { name: "relay" }],
  ]) {
    assert.equal((await box.call(tool, given)).error, "show_locked");
    assert.equal((await relay(tool, given)).error, "show_locked");
  }
});
