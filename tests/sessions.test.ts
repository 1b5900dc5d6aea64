// Sessions as an AHP client sees them, on scripted ACP agents.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Ahp, chatOf, message, mint, ROOT, said, sessionDeck } from "./support/ahp.ts";
import { isAlive, until } from "./support/deck.ts";

const [READ, DONE] = [32, 64];
const deck = sessionDeck();
const work = join(deck.folder, "work");
let ann: Ahp, bob: Ahp;

before(async () => {
  const url = await mint(deck);
  [ann, bob] = [await Ahp.open(url), await Ahp.open(url)];
});
after(() => deck.dispose());

const pend = (kind, id, text) => ({
  type: "chat/pendingMessageSet",
  kind,
  id,
  message: message(text),
});
const confirm = ({ toolCallId }, approved, more = {}) => ({
  type: "chat/toolCallConfirmed",
  toolCallId,
  approved,
  ...more,
});
const story = (state) => state.turns.map((turn) => [turn.message.text, said(turn), turn.state]);
const listed = async (session, client = ann) =>
  (await client.call("listSessions")).items.find((item) => item.resource === session);
const configure = (config) => ({ type: "session/configChanged", config });

test("a session is listed from its first prompt, and streams to every subscriber", async () => {
  const { session, chat } = await ann.create(work);
  assert.equal(await listed(session), undefined);
  await bob.state(chat);
  const turn = await ann.turn(chat, "think hm; say one; say two; plan pending; plan completed");
  assert.deepEqual(
    turn.responseParts.map((part) => part.content ?? part.toolCall.content[0].text),
    ["hm", "onetwo", "- [x] mix\n"],
  );
  await bob.call("ping");
  const deltas = bob.heard.filter((it) => it.channel === chat && it.action.type === "chat/delta");
  assert.deepEqual(
    deltas.map((it) => it.action.content),
    ["one", "two"],
  );
  assert.ok(bob.heard.some((it) => it.summary?.resource === session));
  assert.equal((await listed(session)).title, turn.message.text);
});

test("an agent gets the deck's MCP server and no way to the operator's key", async () => {
  const { env, opening } = await ann.report((await ann.create(work)).chat);
  assert.deepEqual([opening.cwd, opening.mcpServers[0].args], [work, ["mcp"]]);
  assert.ok(!JSON.stringify([env, opening]).includes(deck.operatorKey));
  for (const command of [
    ["session", "list"],
    ["token", "mint"],
    ["open", "--print"],
  ])
    assert.notEqual((await deck.cli(command, { env })).code, 0, `${command}`);
  assert.equal((await deck.cli(["call", "hydra_state"], { env })).code, 0);
  const door = `ws://127.0.0.1:${deck.port}/sessions`;
  for (const origin of [undefined, deck.url, `http://localhost:${deck.port}`])
    await assert.rejects(Ahp.dial(door, { origin }, "x", ["ahp", deck.token]), /403/);
});

test("a request waits for a person, and the first answer wins", async () => {
  const { session, chat } = await ann.create(work);
  await ann.start(chat, "ask first; ask second");
  const first = await bob.request(chat);
  assert.equal((await bob.state(session)).inputNeeded[0].toolCall.toolCallId, first.toolCallId);
  assert.equal((await listed(session)).status, 24);
  const contrary = confirm(first, false, { selectedOptionId: "allow_always" });
  assert.equal(await bob.offer(chat, contrary), "No such option.");
  await bob.tell(chat, confirm(first, true));
  assert.match(await ann.offer(chat, confirm(first, false)), /not waiting/);
  await ann.tell(chat, confirm(await ann.request(chat), false));
  const { turns } = await ann.when(chat, (state) => state.turns.length);
  assert.equal(said(turns[0]), "allow_oncereject_once");
  assert.equal((await bob.state(session)).inputNeeded, undefined);
});

test("the list comes in pages, newest first", async () => {
  const { items } = await ann.call("listSessions");
  const first = await ann.call("listSessions", { limit: 2 });
  const rest = await ann.call("listSessions", { cursor: first.nextCursor });
  assert.deepEqual([first.items.length, [...first.items, ...rest.items]], [2, items]);
  assert.deepEqual([items[0].title, rest.nextCursor], ["ask first; ask second", undefined]);
});

test("a cancel drops late output, withdraws requests and holds the queue", async () => {
  const { session, chat } = await ann.create(work);
  await ann.start(chat, "say a; ask it");
  await ann.request(chat);
  await ann.tell(chat, pend("steering", "s", "say waited"));
  await bob.tell(chat, { type: "chat/turnCancelled" });
  assert.equal((await ann.state(session)).inputNeeded, undefined);
  assert.equal((await ann.state(chat)).queuedMessages.length, 1);
  await ann.start(chat, "say b");
  assert.deepEqual(story(await ann.when(chat, (state) => state.turns.length === 3)), [
    ["say a; ask it", "a", "cancelled"],
    ["say b", "b", "complete"],
    ["say waited", "waited", "complete"],
  ]);
});

test("an agent that ignores a cancel is replaced", async () => {
  const { chat } = await ann.create(work);
  await ann.start(chat, "say a; deaf");
  await ann.when(chat, (state) => said(state.activeTurn));
  await ann.tell(chat, { type: "chat/turnCancelled" });
  assert.equal(said(await ann.turn(chat, "say back")), "back");
});

for (const [agent, answer] of [
  ["able", "steered say left"],
  ["plain", "left"],
]) {
  test(`steering opens a new turn, and the queue follows in its order (${agent})`, async () => {
    const { chat } = await ann.create(work, agent);
    await ann.start(chat, "say a; wait");
    await ann.when(chat, (state) => said(state.activeTurn));
    for (const id of ["1", "2", "3"]) await ann.tell(chat, pend("queued", id, `say ${id}`));
    await bob.tell(chat, { type: "chat/queuedMessagesReordered", order: ["3", "1", "2"] });
    await bob.tell(chat, { type: "chat/pendingMessageRemoved", kind: "queued", id: "2" });
    await bob.tell(chat, pend("steering", "s", "say left"));
    const state = await ann.when(chat, (it) => it.turns.length === 4);
    assert.deepEqual(state.turns.map(said), ["a", answer, "3", "1"]);
  });
}

test("steering waits while a request is open", async () => {
  const { chat } = await ann.create(work, "able");
  await ann.start(chat, "ask it; wait");
  const call = await ann.request(chat);
  await ann.tell(chat, pend("steering", "s", "left"));
  assert.equal((await ann.state(chat)).steeringMessage.id, "s");
  await ann.tell(chat, confirm(call, true));
  const { turns } = await ann.when(chat, (state) => state.turns.length === 2);
  assert.match(said(turns[1]), /steered left/);
});

test("actions that do not fit are rejected, and change nothing", async () => {
  const { session, chat } = await ann.create(work);
  const turnId = await ann.start(chat, "say a; wait");
  const state = await ann.when(chat, (it) => said(it.activeTurn));
  for (const [channel, action] of [
    [chat, { type: "chat/turnStarted", turnId: "2", startedAt: "", message: message("b") }],
    [chat, { type: "chat/turnCancelled", turnId: "other" }],
    [chat, { type: "chat/turnComplete", turnId, duration: 0 }],
    [chat, { type: "chat/pendingMessageRemoved", kind: "queued", id: "absent" }],
    [chat, { type: "chat/pendingMessageSet" }],
    [chat, pend("queued", "q", " ")],
    [chat, confirm({ toolCallId: "absent" }, true)],
    [chat, 7],
    [session, configure({ "acp.mode": "reckless" })],
    [session, configure({ "deck.agent": "able" })],
    [session, { type: "session/ready" }],
    [ROOT, { type: "root/agentsChanged", agents: [] }],
  ])
    assert.ok(await bob.offer(channel, action), JSON.stringify(action));
  assert.deepEqual(await ann.state(chat), state);
  await assert.rejects(ann.create(work, "nobody"), { code: -32002 });
  await assert.rejects(ann.call("createSession", { channel: session }), { code: -32003 });
  await ann.call("disposeSession", { channel: session });
  await assert.rejects(ann.state(chat), { code: -32001 });
});

for (const agent of ["plain", "older"]) {
  test(`the pickers reach the agent, and show what it reports (${agent})`, async () => {
    const { session, chat } = await ann.create(work, agent);
    const { models } = (await ann.state(ROOT)).agents.find((it) => it.provider === agent);
    assert.deepEqual(
      models.map((it) => it.id),
      ["small", "big"],
    );
    const { config } = await ann.state(session);
    assert.deepEqual(config.schema.properties["acp.mode"].enumLabels, ["CAREFUL", "BOLD"]);
    await ann.tell(session, configure({ "acp.mode": "bold" }));
    const { settings } = await ann.report(chat, { model: { id: "big" } });
    assert.deepEqual(settings, { model: "big", mode: "bold", fast: agent === "plain" });
    if (agent === "plain") assert.equal((await ann.state(session)).config.values["acp.fast"], true);
    assert.equal((await ann.turn(chat, "say a")).message.model.id, "big");
  });
}

test("switching agents moves the session, and tells the new agent what was said", async () => {
  const { session, chat } = await ann.create(work);
  await ann.turn(chat, "say teal");
  await ann.tell(session, configure({ "deck.agent": "older" }));
  const moved = session.replace("plain", "older");
  assert.deepEqual([await listed(session), (await listed(moved)).provider], [undefined, "older"]);
  assert.match((await ann.report(chatOf(moved))).prompt, /User: say teal\s+Assistant: teal/);
  assert.equal((await ann.state(chatOf(moved))).turns.length, 2);
});

test("a fork copies history, a side chat only knows it, and a cut forgets it", async () => {
  const { session, chat } = await ann.create(work, "able");
  const { id: turnId } = await ann.turn(chat, "say kept");
  await ann.turn(chat, "say dropped");
  for (const [kind, turns] of [
    ["fork", 2],
    ["sideChat", 1],
  ]) {
    const branch = `ahp-chat:/${kind}`;
    await ann.call("createChat", {
      channel: session,
      chat: branch,
      source: { kind, chat, turnId },
    });
    const { prompt } = await ann.report(branch);
    assert.deepEqual([/kept/.test(prompt), /dropped/.test(prompt)], [true, false]);
    assert.equal((await ann.state(branch)).turns.length, turns);
  }
  await ann.tell(chat, { type: "chat/truncated", turnId });
  assert.match((await ann.report(chat)).prompt, /Assistant: kept\s+<\/earlier>/);
  await ann.call("disposeChat", { channel: chat });
  const { defaultChat, chats } = await ann.state(session);
  assert.deepEqual([defaultChat, chats.length], ["ahp-chat:/fork", 2]);
});

test("done lets the agent and its children go, and a prompt brings it back", async () => {
  const { session, chat } = await ann.create(work, "able");
  const child = Number(said(await ann.turn(chat, "child")));
  await ann.tell(session, { type: "session/isReadChanged", isRead: true });
  await ann.tell(chat, { type: "chat/isArchivedChanged", isArchived: true });
  assert.equal((await listed(session)).status, 1 | READ | DONE);
  await until(() => !isAlive(child));
  const { opening, prompt } = await ann.report(chat);
  assert.deepEqual([opening.method, prompt, (await listed(session)).status], ["load", "report", 1]);
});

test("a crash ends the turn with its cause, and loses nothing", async () => {
  const { chat } = await ann.create(work);
  const turn = await ann.turn(chat, "say half; crash out of paint");
  assert.deepEqual([turn.state, said(turn)], ["error", "half"]);
  assert.match(turn.responseParts.at(-1).error.message, /status: 3\)\. out of paint/);
  assert.match((await ann.report(chat)).prompt, /Assistant: half/);
  const { creationError } = await ann.state((await ann.create(work, "deck")).session);
  assert.match(creationError.message, /API_KEY/);
});

test("transcripts, marks and queues outlive a kill, and idle agents go cold", async (t) => {
  const deck = sessionDeck(t, { HYDRA_AHP_IDLE_SECONDS: "1" });
  let client = await Ahp.open(await mint(deck));
  const [calm, busy] = [await client.create(deck.folder), await client.create(deck.folder, "able")];
  const { pid } = await client.report(calm.chat);
  await client.tell(calm.session, { type: "session/titleChanged", title: "Intro" });
  await client.tell(calm.session, { type: "session/isReadChanged", isRead: true });
  for (const text of ["say 1", "say 2"]) await client.turn(busy.chat, text);
  await client.start(busy.chat, "say half; wait");
  await client.tell(busy.chat, pend("queued", "q", "say later"));
  await until(() => !isAlive(pid));
  const before = await client.state(calm.chat);
  await deck.kill();
  const root = join(deck.home, "sessions");
  const files = readdirSync(root, { recursive: true }).map((name) => join(root, `${name}`));
  const transcripts = files.filter((file) => file.endsWith(".turns.jsonl"));
  for (const file of transcripts) appendFileSync(file, '{"id":"cut o');

  client = await Ahp.open(await mint(deck));
  assert.deepEqual((await client.state(calm.chat)).turns, before.turns);
  const { title, status } = await listed(calm.session, client);
  assert.deepEqual([title, status], ["Intro", 1 | READ]);
  const state = await client.state(busy.chat, 2);
  assert.deepEqual(story(state), [
    ["say 2", "2", "complete"],
    ["say half; wait", "half", "error"],
  ]);
  assert.equal(state.queuedMessages[0].id, "q");
  await client.call("fetchTurns", { channel: busy.chat, cursor: state.turnsNextCursor });
  assert.deepEqual(client.heard.at(-1).action.turns.map(said), ["1"]);
  const warm = await client.create(deck.folder);
  await client.turn(warm.chat, "say seen");
  await client.tell(warm.session, { type: "session/isReadChanged", isRead: true });
  await deck.stop();

  const later = transcripts.find((file) => readFileSync(file, "utf8").includes("report"));
  writeFileSync(later, readFileSync(later, "utf8").replace('{"version":1}', '{"version":2}'));
  appendFileSync(
    transcripts.find((file) => file !== later),
    '{"id": 4}\n',
  );
  mkdirSync(join(root, "broken"));
  writeFileSync(join(root, "broken/session.json"), "{");
  assert.match((await deck.cli(["session", "list"])).stderr, /broken.session.json is damaged/);
  client = await Ahp.open(await mint(deck));
  await assert.rejects(client.state(calm.chat), /has version 2/);
  assert.equal((await listed(warm.session, client)).status, 1 | READ);
  writeFileSync(join(deck.home, "agents.json"), '{"version": 1, "defualt": "able"}');
  await assert.rejects(client.create(deck.folder), /agents.json .*defualt/);
  const { turns } = await client.state(busy.chat);
  assert.deepEqual(turns.map(said), ["1", "2", "half", ""]);
  assert.match(turns[3].responseParts[0].error.message, /turns.jsonl is damaged/);
});
