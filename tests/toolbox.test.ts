// Making, keeping and listing tools.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import assert from "node:assert/strict";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { callTool, until } from "./support/deck.ts";
import { KEY } from "./support/model.ts";
import { Box, module } from "./support/toolbox.ts";

const FADE = `export const schema = {
  type: "object",
  properties: { block: { type: "string" }, seconds: { type: "number", minimum: 0, default: 0.2 } },
  required: ["block"],
};
export const grants = { tools: ["hydra_crossfade"] };
export async function run({ block, seconds }) {
  await deck.call("hydra_crossfade", { name: block, code: "solid(0, 0, 0).out()", seconds });
  return block + " fades in " + seconds;
}`;

const answering = (value) =>
  `export const description = "Café.";\nexport const run = () => ${JSON.stringify(value)};\n`;
const names = async (client) => (await client.listTools()).tools.map(({ name }) => name);

function countChanges(client) {
  const heard = { count: 0 };
  client.setNotificationHandler(ToolListChangedNotificationSchema, () => void heard.count++);
  return heard;
}

test("an MCP client creates a tool that fades a block, and calls it by name", async (t) => {
  const box = new Box(t);
  const client = await box.mcp();
  const heard = countChanges(client);
  assert.ok(!(await names(client)).includes("fade_out"));
  await callTool(client, "hydra_block", { name: "base", code: "solid(1, 1, 1).out()" });
  const given = { name: "fade_out", description: "Fades a block.", code: FADE };
  assert.equal((await callTool(client, "create_tool", given)).version, 1);

  await until(() => heard.count > 0);
  const listed = (await client.listTools()).tools.find(({ name }) => name === "fade_out");
  assert.deepEqual(
    [listed.description, listed.inputSchema.required],
    ["Fades a block.", ["block"]],
  );
  assert.equal((await callTool(client, "fade_out", { block: "base" })).result, "base fades in 0.2");
  await until(async () => (await callTool(client, "hydra_look")).black);
  const refused = await callTool(client, "fade_out", { block: "base", seconds: -1 });
  assert.equal(refused.error, "bad_arguments");
  const journal = JSON.stringify(await box.call("show_journal"));
  assert.match(journal, /"door":"toolbox","client":"fade_out","tool":"hydra_crossfade"/);

  // A proxy that listens for changes neither holds up a stop nor starts the deck again.
  await box.stop();
  await sleep(300);
  assert.ok(!existsSync(join(box.home, "running.json")));
  const again = await callTool(client, "run_tool", { name: "fade_out", arguments: { block: "b" } });
  assert.equal(again.result, "b fades in 0.2");
});

test("both HTTP transports list, call, and hear of a file edited by hand", async (t) => {
  const box = await Box.open(t);
  const older = new Client({ name: "older", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${box.token}` } };
  await older.connect(new SSEClientTransport(new URL(`${box.url}/sse`), { requestInit }));
  t.after(() => older.close());
  assert.equal((await fetch(`${box.url}/sse`)).status, 401);
  const clients = [older, await box.mcpOverHttp()];
  const heard = clients.map(countChanges);
  for (const client of clients) assert.ok((await names(client)).includes("hash_text"));

  box.write("by_hand.js", answering("one"));
  await until(() => heard.every(({ count }) => count > 0));
  for (const client of clients) assert.equal((await callTool(client, "by_hand")).result, "one");
  box.write("by_hand.js", answering("second"));
  assert.equal((await callTool(older, "by_hand")).result, "second");
  box.write("by_hand.js", "export const run = (");
  assert.match((await callTool(older, "by_hand")).say, /does not load. SyntaxError.*by_hand.js:1/);
  rmSync(join(box.tools, "by_hand.js"));
  assert.equal((await callTool(older, "by_hand")).error, "unknown_tool");
  const kept = await callTool(older, "view_tool_source", { name: "by_hand", version: 1 });
  assert.deepEqual([kept.code, kept.versions], [answering("one"), [1, 2]]);
  await older.close();
});

test("a tool is checked before it is saved", async (t) => {
  const box = await Box.open(t, {}, { HYDRA_NO_SEED: "1" });
  const fine = module("return 1");
  await box.create("kept", fine);
  for (const [name, code, error, say] of [
    ["hydra_block", fine, "bad_name", /built-in/],
    ["RUN_TOOL", fine, "bad_name", /built-in/],
    ["../outside", fine, "bad_name", /starts with a letter/],
    ["nul", fine, "bad_name", /Windows/],
    ["kept", "export function run( {", "invalid_tool", /SyntaxError/],
    ["kept", "export const go = () => 1", "invalid_tool", /no function `run`/],
    ["kept", `import fs from "fs"; ${fine}`, "invalid_tool", /fs/],
    ["kept", `${fine}; await deck.call("hydra_hush")`, "invalid_tool", /while it loads/],
    ["kept", `${fine}; export const schema = { type: "text" }`, "invalid_tool", /schema.type/],
    ["kept", `${fine}; export const format = 2`, "invalid_tool", /format 2/],
    ["kept", module("", { host: [] }), "invalid_tool", /unknown field `host`/],
    ["kept", `${fine} //${"x".repeat(300_000)}`, "invalid_tool", /limit/],
    ["kept", undefined, "no_model", /no model/],
  ]) {
    const refused = await box.call("create_tool", { name, description: "A tool.", code });
    assert.equal(refused.error, error, `${name}: ${refused.say}`);
    assert.match(refused.say, say);
  }
  assert.equal((await box.call("kept")).result, 1);
  assert.equal((await box.call("remove_tool", { name: "hydra_block" })).error, "built_in");
  box.write("hydra_state.js", answering("impostor"));
  assert.match((await box.cli(["toolbox"])).stdout, /hydra_state +Does not load.*\n1 tool in/);
  assert.equal((await box.call("hydra_state")).result, undefined);
  box.write("My Tool.js", answering("mine"));
  const { version } = await box.call("remove_tool", { name: "My Tool" });
  const view = (name) => box.call("view_tool_source", { name, version });
  assert.equal((await view("My Tool")).code, answering("mine"));
  assert.equal((await view("../.versions/kept")).error, "unknown_version");
});

test("the command line lists, adds, removes and restores; a removed starter stays so", async (t) => {
  const box = new Box(t);
  const toolbox = async (...args) => (await box.cli(["toolbox", ...args])).stdout;
  assert.match(await toolbox(), /wiki_summary +The opening[^]*\n9 tools in/);
  for (const value of ["first", "second"]) {
    writeFileSync(join(box.folder, "mine.js"), answering(value));
    await toolbox("add", "mine.js");
  }
  assert.equal(await toolbox("show", "mine"), answering("second"));
  await toolbox("remove", "mine");
  await toolbox("remove", "hash_text");
  await box.stop();
  await toolbox("restore", "mine", "1");
  assert.equal((await box.call("mine")).result, "first");
  assert.equal((await box.call("hash_text")).error, "unknown_tool");

  mkdirSync(join(box.folder, "other tóols"));
  writeFileSync(join(box.folder, "other tóols", "there.js"), answering("there"));
  const client = await box.mcp(["--tools-dir", "~/other tóols"]);
  const listed = await names(client);
  assert.deepEqual([listed.includes("there"), listed.includes("mine")], [true, false]);
  assert.equal((await box.call("toolbox_settings", { folder: box.folder })).error, "operator_only");
});

test("files load as people save them", async (t) => {
  const box = await Box.open(t);
  const source = answering("é").replaceAll("\n", "\r\n");
  box.write("Marked.JS", `\ufeff${source}`);
  box.write("wide.js", Buffer.from(`\ufeff${source}`, "utf16le"));
  box.write("legacy.js", Buffer.from(source, "latin1"));
  for (const name of ["marked", "wide"]) assert.equal((await box.call(name)).result, "é");
  assert.match((await box.call("legacy")).say, /save it as UTF-8/);
  await box.create("legacy", module("return 1"));
  assert.deepEqual((await box.call("view_tool_source", { name: "legacy" })).versions, [1, 2]);
});

test("with 1,000 tools a client's list stays short, and every one can be found", async (t) => {
  const box = new Box(t, {}, { HYDRA_NO_SEED: "1" });
  for (let index = 0; index < 1000; index++) box.write(`tool_${index}.js`, answering(index));
  const client = await box.mcp();
  await box.start();
  await box.create("newest", module("return 1"));
  for (const each of [client, await box.mcpOverHttp()]) {
    const listed = await names(each);
    assert.ok(listed.length <= 128 && listed.includes("newest"), `${listed.length} tools`);
  }
  const page = await callTool(client, "list_tools", { toolset: "toolbox", skip: 900 });
  assert.deepEqual([page.tools.length, page.more], [100, 1]);
  const found = await callTool(client, "list_tools", { search: "CAFÉ tool_777" });
  assert.equal(found.tools[0].name, "tool_777");
  assert.equal((await callTool(client, "tool_0")).result, 0);
});

test("Python tools run only when the operator turns them on, and see no key", async (t) => {
  const off = await Box.open(t);
  const box = await Box.open(t, { toolbox: { python: true, seconds: 5 } }, { OPENAI_API_KEY: KEY });
  const source = `"""Repeats a word."""
import asyncio, os
async def run(word: str, times: int = 2):
    print("hello")
    while word == "loop": pass
    return {"text": word * times, "ratio": 2 / times, "key": os.environ.get("OPENAI_API_KEY")}
`;
  for (const each of [off, box]) each.write("repeat.py", source);
  assert.match((await off.call("repeat", { word: "a" })).say, /Python tools are off/);
  const ran = await box.call("repeat", { word: "é" });
  assert.deepEqual([ran.result, ran.console], [{ text: "éé", ratio: 1, key: null }, ["hello"]]);
  assert.equal((await box.call("repeat")).error, "bad_arguments");
  assert.equal((await box.call("repeat", { word: "a", times: 0 })).trace, "at run (repeat.py:6)");
  assert.equal((await box.call("repeat", { word: "loop" })).error, "tool_timeout");
  await box.call("show_start");
  assert.equal((await box.call("repeat", { word: "a" })).error, "show_locked");
  await box.call("show_end", {}, { operator: true });

  await box.create("repeat", module("return 1"));
  const { version } = await box.call("remove_tool", { name: "repeat" });
  assert.equal((await box.call("repeat", { word: "a" })).error, "unknown_tool");
  const kept = async (version) =>
    (await box.call("view_tool_source", { name: "repeat", version })).code;
  assert.equal(await kept(version - 1), source);
  assert.match(await kept(version), /return 1/);
});
