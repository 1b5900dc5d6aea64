// `hydra-deck mcp`, and the life of the deck that it starts.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { bystander } from "./support/bystander.ts";
import { BINARY, callTool, Deck, isAlive, until } from "./support/deck.ts";

const clientInfo = { name: "raw", version: "1" };
const initialize = (protocolVersion: string) => ({
  id: 1,
  method: "initialize",
  params: { protocolVersion, capabilities: {}, clientInfo },
});
const lines = (...messages: object[]) =>
  messages.map((message) => JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n").join("");

test("racing proxies end up on one deck", async (t) => {
  const deck = new Deck(t);
  const names = ["a", "b", "c", "d", "e", "f", "g", "h"];
  await Promise.all(
    names.map(async (name) => {
      const answer = await callTool(await deck.mcp(), "hydra_block", { name, code: "osc().out()" });
      assert.equal(answer.ok, true, answer.say);
    }),
  );
  const { blocks } = await deck.call("hydra_document");
  assert.deepEqual(blocks.map((block) => block.name).sort(), names);
  assert.equal(readFileSync(join(deck.home, "deck.log"), "utf8").match(/ is at http/g).length, 1);
});

test("a deck that died is started again, with its piece", async (t) => {
  const deck = new Deck(t);
  const client = await deck.mcp();
  await callTool(client, "hydra_block", { name: "kept", code: "osc().out()" });
  for (const end of [() => deck.kill(), () => deck.stop()]) {
    const { pid } = deck;
    await end();
    assert.equal((await callTool(client, "hydra_document")).blocks[0].name, "kept");
    assert.notEqual(deck.pid, pid);
  }
});

test("a call that the deck's death cuts short is reported, not repeated", async (t) => {
  const deck = new Deck(t);
  const client = await deck.mcp();
  await callTool(client, "hydra_state");
  process.kill(deck.pid, "SIGSTOP");
  const pending = callTool(client, "hydra_block", { name: "once", code: "osc().out()" });
  await client.ping();
  await sleep(200);
  await deck.kill();
  const answer = await pending;
  assert.equal(answer.error, "deck_lost");
  assert.match(answer.say, /may have run/);
  assert.deepEqual((await callTool(client, "hydra_document")).blocks, []);
});

test("the proxy answers every revision and exits when stdin closes; the deck plays on", async (t) => {
  const deck = new Deck(t);
  for (const version of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
    const call = { id: 2, method: "tools/call", params: { name: "list_tools" } };
    const input =
      lines(initialize(version), { method: "notifications/initialized" }) +
      "not JSON\r\n" +
      lines(call);
    const { code, stdout } = await deck.cli(["mcp"], { input });
    const replies = stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    assert.equal(code, 0);
    assert.equal(replies.find(({ id }) => id === 1).result.protocolVersion, version);
    assert.equal(replies.find(({ id }) => id === 2).result.structuredContent.ok, true);
  }
  const { code, stdout } = await deck.cli(["mcp"]);
  assert.deepEqual([code, stdout], [0, ""]);
  assert.ok(isAlive(deck.pid));
});

test("the deck outlives the proxy's whole process group", async (t) => {
  const deck = new Deck(t);
  const proxy = spawn(BINARY, ["mcp"], { env: deck.env, detached: true });
  await until(async () => (await deck.cli(["call", "list_tools"])).code === 0);
  process.kill(-proxy.pid, "SIGKILL");
  await once(proxy, "close");
  assert.equal((await deck.call("list_tools")).ok, true);
});

test("a taken port is explained to the agent, and works once it is free", async (t) => {
  const other = await bystander(t);
  const deck = new Deck(t, { HYDRA_DECK_PORT: `${other.port}`, HYDRA_DECK_TOKEN: "our-secret" });
  const client = await deck.mcp();
  const say = `Port ${other.port} is taken by another program.`;
  assert.ok((await client.listTools()).tools[0].description.includes(say));
  const refusal = await callTool(client, "hydra_state");
  assert.deepEqual([refusal.error, refusal.say], ["port_taken", say]);
  assert.ok(!other.heard().includes("our-secret"));
  await other.close();
  assert.equal((await callTool(client, "run_tool", { name: "hydra_state" })).ok, true);
});

test("another home's deck is not mistaken for ours, even with the same token", async (t) => {
  const first = await Deck.start(t, { HYDRA_DECK_TOKEN: "shared" });
  const env = { HYDRA_DECK_TOKEN: "shared", HYDRA_DECK_PORT: `${first.port}` };
  await first.kill();
  await Deck.start(t, env);
  Object.assign(first.env, env);
  const refusal = await callTool(await first.mcp(), "hydra_state");
  assert.equal(refusal.say, `Port ${env.HYDRA_DECK_PORT} is taken by a deck with another home.`);
});

test("a program that takes over a dead deck's port never gets a secret", async (t) => {
  const deck = new Deck(t);
  const client = await deck.mcp();
  await callTool(client, "list_tools");
  const { port, pid, token, operatorKey } = deck;
  await deck.kill();
  const other = await bystander(t, port, () =>
    JSON.stringify({ name: "hydra-deck", pid, proof: "x" }),
  );
  assert.equal((await deck.cli(["stop"])).stdout, "No deck is running.\n");
  assert.equal((await callTool(client, "list_tools")).ok, true);
  assert.match(other.heard(), /GET \/deck\/hello/);
  assert.ok(!other.heard().includes(token) && !other.heard().includes(operatorKey));
});

test("HYDRA_DECK_URL names a deck, which must prove itself on that very port", async (t) => {
  const named = await Deck.start(t);
  const ask = async (url: string, token: string) => {
    const deck = new Deck(t, { HYDRA_DECK_URL: url, HYDRA_DECK_TOKEN: token });
    return callTool(await deck.mcp(), "list_tools");
  };
  assert.equal((await ask(named.url, named.token)).ok, true);
  assert.equal((await ask(named.url, "wrong")).error, "unauthorized");
  assert.equal((await ask(named.url.replace("http", "ftp"), named.token)).error, "bad_config");
  const relay = await bystander(t, 0, async (request) =>
    (await fetch(named.url + request.split(" ")[1])).text(),
  );
  assert.equal((await ask(`http://127.0.0.1:${relay.port}`, named.token)).error, "unauthorized");
  assert.ok(!relay.heard().includes(named.token));
});

test("broken settings stop a start, with the cause, but not a running deck's clients", async (t) => {
  const deck = new Deck(t);
  const path = join(deck.home, "config.json");
  mkdirSync(deck.home);
  writeFileSync(path, '{"safe_mode": "maybe"}');
  const client = await deck.mcp();
  assert.match(
    (await callTool(client, "list_tools")).say,
    /config\.json: "safe_mode" must be true or false/,
  );
  writeFileSync(path, "{}");
  assert.equal((await callTool(client, "list_tools")).ok, true);
  writeFileSync(path, "{");
  assert.equal((await callTool(await deck.mcp(), "list_tools")).ok, true);
  await deck.stop();
});

test("two decks play side by side", async (t) => {
  const decks = [new Deck(t), new Deck(t)];
  for (const [index, deck] of decks.entries()) {
    await callTool(await deck.mcp(), "hydra_block", { name: `deck${index}`, code: "osc().out()" });
  }
  assert.notEqual(decks[0].token, decks[1].token);
  await decks[0].stop();
  const { blocks } = await decks[1].call("hydra_document");
  assert.deepEqual(
    blocks.map((block) => block.name),
    ["deck1"],
  );
});
