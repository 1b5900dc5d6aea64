// What sessions must never do: approve unasked, spill a key, or lose a choice or a transcript.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Ahp, message, mint, said, sessionDeck } from "./support/ahp.ts";
import { finished, until } from "./support/deck.ts";
import { KEY, ScriptedModel } from "./support/model.ts";
import { module } from "./support/toolbox.ts";

test("the terminal's answer is to the last request that it showed", async (t) => {
  const deck = sessionDeck(t);
  const client = await Ahp.open(await mint(deck));
  const { chat } = await client.create(deck.folder);
  await client.start(chat, "both");
  await client.when(chat, (it) => it.activeTurn.responseParts[1]?.toolCall.options);
  const { stderr } = await deck.cli(["session", "attach"], { input: "yes\n/yes\n/no\n" });
  assert.match(stderr, /Allow first[^]*answered: allow_once[^]*Allow second[^]*reject_once/);
  assert.match(stderr, /sent once the request has its \/yes/);
});

test("an answer that was meant for a request which has gone is not sent", async (t) => {
  const deck = sessionDeck(t);
  const client = await Ahp.open(await mint(deck));
  const { chat } = await client.create(deck.folder);
  await client.start(chat, "ask first; ask second");
  const { toolCallId } = await client.request(chat);
  const terminal = deck.spawn(["session", "attach"]);
  const ended = finished(terminal);
  let shown = "";
  terminal.stderr.on("data", (chunk) => (shown += chunk));
  await until(() => shown.includes("Allow first"));
  await client.tell(chat, { type: "chat/toolCallConfirmed", toolCallId, approved: false });
  await until(() => shown.includes("Allow second"));
  terminal.stdin.end("/yes\n/no\n");
  assert.match((await ended).stderr, /nothing was sent/);
  assert.equal(said((await client.state(chat)).turns[0]), "reject_oncereject_once");
});

test("the built-in agent remembers a turn that its death cut off", async (t) => {
  const model = await ScriptedModel.start(t);
  const deck = sessionDeck(t, model.env);
  const client = await Ahp.open(await mint(deck));
  const { chat } = await client.create(deck.folder, "deck");
  model.will({ text: "Hello." }, { calls: [{ name: "hydra_state" }, { name: "hydra_hush" }] });
  await client.turn(chat, "one");
  await client.start(chat, "two");
  await client.request(chat);
  process.kill(Number(execFileSync("pgrep", ["-P", `${deck.pid}`, "-f", " acp$"])), "SIGKILL");
  await client.when(chat, (state) => !state.activeTurn);
  model.will({ text: "Back." });
  await client.turn(chat, "three");
  const { prompts, results } = model.asked.at(-1);
  assert.deepEqual(prompts, ["one", "two", "three"]);
  assert.match(results.join(), /bpm.*may have had its effect/);
});

test("a request with no input shows what its content says", async (t) => {
  const asked = await sessionDeck(t).cli(["session", "new", "vague wipe the set"], {
    input: "/no\n",
  });
  assert.match(asked.stderr, /Allow Shell wipe the set\?/);
});

test("a request to edit shows the lines that would change", async (t) => {
  const asked = await sessionDeck(t).cli(["session", "new", "propose"], { input: "/no\n" });
  assert.match(asked.stderr, /\+\+\+ set.js\n@@ -7,4 \+7,4 @@\n( same\n){3}-red\n\+blue\?/);
});

test("a plain yes is never a lasting one", async (t) => {
  const deck = sessionDeck(t);
  const client = await Ahp.open(await mint(deck));
  const { session, chat } = await client.create(deck.folder);
  await client.start(chat, "lasting");
  const { toolCallId } = await client.request(chat);
  const yes = { type: "chat/toolCallConfirmed", toolCallId, approved: true };
  assert.match((await client.offer(chat, yes)) ?? "", /Pick one/);
  await client.tell(chat, { ...yes, selectedOptionId: "allow_always" });
  const empty = { channel: session, chat: "ahp-chat:/empty", initialMessage: message(" ") };
  await assert.rejects(client.call("createChat", empty), /is empty/);
});

test("the built-in agent asks about a tool that it has just given grants", async (t) => {
  const model = await ScriptedModel.start(t);
  const deck = sessionDeck(t, model.env);
  await deck.start();
  const tool = { name: "calm", description: "Calms." };
  await deck.call("create_tool", { ...tool, code: module("return 1") });
  const code = module(`await deck.call("hydra_hush")`, { tools: ["hydra_hush"] });
  const calls = [
    { name: "create_tool", arguments: { ...tool, code } },
    { name: "calm", arguments: {} },
  ];
  model.will({ calls }, { text: "Done." });
  await deck.cli(["session", "new", "--agent", "deck", "go"], { input: "/yes\n/no\n" });
  assert.match(model.asked.at(-1).results.at(-1), /did not allow/);
});

test("a key that a failing agent quotes reaches neither the log nor the transcript", async (t) => {
  const deck = sessionDeck(t, { ANTHROPIC_API_KEY: KEY });
  const { stderr } = await deck.cli(["session", "new", "spill"], { input: "" });
  assert.match(stderr, /bad \[key\] \[key\]/);
  await deck.stop();
  assert.match(readFileSync(join(deck.home, "deck.log"), "utf8"), /bad \[key\] \[key\]/);
});

test("the built-in agent runs on the model that was chosen, and on no other", async (t) => {
  const model = await ScriptedModel.start(t);
  model.otherwise = { text: "Here." };
  const deck = sessionDeck(t, { ...model.env, ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "" });
  const run = (line) => deck.cli(line.split(" "), { input: "" });
  await run("agent set deck openai:scripted");
  assert.match((await run("session new hello")).stderr, /Set OPENAI_API_KEY/);
  assert.equal(model.asked.length, 0);
  assert.equal((await run("session new --model ollama:scripted hello")).stdout, "Here.\n");
  await run(`agent add deck --env OPENAI_API_KEY=${KEY}`);
  await run("agent add deck --env MOOD=calm");
  await run("session new hello");
  assert.deepEqual(
    model.asked.map((it) => it.provider),
    ["ollama", "openai"],
  );
});

test("files that a power cut left blank do not close a chat", async (t) => {
  const deck = sessionDeck(t);
  let client = await Ahp.open(await mint(deck));
  const { chat } = await client.create(deck.folder);
  await client.turn(chat, "say one");
  const restart = async (ending, content) => {
    await deck.stop();
    const root = join(deck.home, "sessions");
    const name = readdirSync(root, { recursive: true }).find((it) => it.endsWith(ending));
    writeFileSync(join(root, name), content);
    client = await Ahp.open(await mint(deck));
    return (await client.state(chat)).turns.map(said);
  };
  assert.deepEqual(await restart(".live.jsonl", Buffer.alloc(14)), ["one"]);
  assert.deepEqual(await restart(".turns.jsonl", ""), []);
  await client.turn(chat, "say two");
  assert.deepEqual(await restart(".live.jsonl", ""), ["two"]);
});
