// The editors' door: tokens, versions, levels, files, terminals and changesets.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import {
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { Ahp, fileUri, mint, ROOT, sessionDeck } from "./support/ahp.ts";
import { isAlive, until } from "./support/deck.ts";

const DENIED = { code: -32009 };
const deck = sessionDeck(undefined, { SHELL: "/bin/sh" });
const [work, outside] = [join(deck.folder, "work"), join(deck.folder, "outside")];
const urls = {};
let full: Ahp, read: Ahp, scoped: Ahp, session: string, chat: string;

const git = (...words) =>
  execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.org", ...words], {
    cwd: work,
    env: deck.env,
    stdio: "pipe",
  });
const text = async (client, uri) => (await client.call("resourceRead", { uri })).data;
const tokenIds = async (deck) => (await deck.cli(["token", "list"])).stdout.match(/^\w{8}/gm) ?? [];

before(async () => {
  const sessions = { HYDRA_AHP_POLL_MS: "50", allowed_origins: ["https://Code.example/path"] };
  writeFileSync(join(deck.home, "config.json"), JSON.stringify({ sessions }));
  mkdirSync(outside);
  writeFileSync(join(outside, "diary"), "private");
  for (const name of ["sketch é.js", "notes.txt", "old.txt"])
    writeFileSync(join(work, name), "1\n");
  git("init");
  git("add", ".");
  git("commit", "-m", "first");
  for (const level of ["full", "read", "scoped"]) urls[level] = await mint(deck, level);
  [full, read, scoped] = await Promise.all(Object.values(urls).map((url) => Ahp.open(url)));
  ({ session, chat } = await full.create(work));
});
after(() => deck.dispose());

test("the door opens with the first token, and closes with the last", async (t) => {
  const deck = sessionDeck(t);
  await deck.start();
  assert.doesNotMatch(readFileSync(join(deck.home, "deck.log"), "utf8"), /agent host/);
  const urls = [await mint(deck), await mint(deck)];
  const file = join(deck.home, "ahp-tokens.json");
  assert.ok(!readFileSync(file, "utf8").includes(urls[0].split("tkn=")[1]));
  assert.equal(statSync(file).mode & 0o777, 0o600);
  const [first, second] = [await Ahp.open(urls[0]), await Ahp.open(urls[1])];
  await assert.rejects(first.call("deck/mintToken", { name: "x", files: "full" }), {
    code: -32601,
  });
  const ids = await tokenIds(deck);
  await deck.cli(["token", "revoke", ids[0]]);
  await until(() => first.isClosed);
  await assert.rejects(Ahp.dial(urls[0]), /401/);
  assert.equal(await second.call("ping"), null);
  await deck.cli(["token", "revoke", ids[1]]);
  await until(() => second.isClosed);
  const listening = execFileSync("ss", ["-Hltn"]).toString();
  assert.ok(!listening.includes(`:${new URL(urls[1]).port} `));
});

test("a token expires when idle, and not while it is connected", async (t) => {
  const deck = sessionDeck(t, { HYDRA_AHP_TOKEN_IDLE_DAYS: `${2 / 86400}` });
  let client;
  // On a slow machine a token can expire before its first use.
  await until(async () => (client = await Ahp.open(await mint(deck)).catch(() => undefined)));
  const idle = await mint(deck);
  await until(async () => (await tokenIds(deck)).length === 1);
  await assert.rejects(Ahp.dial(idle), /401/);
  assert.deepEqual([await client.call("ping"), (await tokenIds(deck)).length], [null, 1]);
});

test("web pages and the deck's own secrets do not get in", async () => {
  const [address, token] = urls.full.split("?tkn=");
  for (const origin of ["https://evil.example", "null", deck.url])
    await assert.rejects(Ahp.dial(urls.full, { origin }), /403/);
  for (const origin of ["vscode-file://vscode-app", "https://code.example"])
    await Ahp.open(urls.full, "1.0.0", { origin });
  for (const wrong of ["", deck.token, deck.operatorKey])
    await assert.rejects(Ahp.dial(`${address}?tkn=${wrong}`), /401/);
  await Ahp.open(address, "1.0.0", { headers: { Authorization: `Bearer ${token}` } });
});

test("versions are negotiated, and a reconnect replays what was missed", async () => {
  await full.turn(chat, "say a");
  const older = await Ahp.open(urls.full, "0.9.0");
  assert.deepEqual([older.hello.protocolVersion, full.hello.protocolVersion], ["0.9.0", "1.0.0"]);
  const supportedVersions = ["1.0.0", "0.9.0"];
  await assert.rejects(Ahp.open(urls.full, "0.3.0"), { code: -32005, data: { supportedVersions } });
  const { fromSeq } = (await older.call("subscribe", { channel: session })).snapshot;
  older.socket.terminate();
  await full.tell(session, { type: "session/titleChanged", title: "Missed" });

  const params = {
    clientId: older.id,
    lastSeenServerSeq: fromSeq,
    subscriptions: [session, "x:/gone"],
  };
  await assert.rejects((await Ahp.dial(urls.read)).call("reconnect", params), { code: -32008 });
  const back = await Ahp.dial(urls.full);
  const { actions, missing } = await back.call("reconnect", params);
  assert.deepEqual([actions.map((it) => it.action.title), missing], [["Missed"], ["x:/gone"]]);
  assert.equal((await back.call("listSessions")).items[0].chats, undefined);
  assert.equal((await full.call("listSessions")).items[0].chats.length, 1);
  const late = await (
    await Ahp.dial(urls.full)
  ).call("reconnect", { ...params, lastSeenServerSeq: 1 });
  assert.equal(late.snapshots[0].state.title, "Missed");
  for (const rubbish of ["{", "[]", "7", '{"id":1}']) full.socket.send(rubbish);
  assert.equal(await full.call("ping"), null);
});

test("levels hold against .. and links, and only full reads the deck's secrets", async (t) => {
  const links = {
    out: outside,
    key: join(deck.home, "operator.key"),
    dangling: join(outside, "no"),
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(work, name));
  t.after(() => Object.keys(links).forEach((name) => rmSync(join(work, name))));
  const base = fileUri(work);
  assert.equal(await text(scoped, fileUri(work, "sketch é.js")), "1\n");
  for (const way of [
    "../outside/diary",
    "%2e%2e/outside/diary",
    "..%2Foutside/diary",
    "out/diary",
  ]) {
    await assert.rejects(text(scoped, `${base}/${way}`), DENIED, way);
    assert.equal(await text(read, `${base}/${way}`), "private");
  }
  for (const way of ["dangling", "out/absent", "absent/..%2F..%2Foutside/diary"])
    await assert.rejects(text(scoped, `${base}/${way}`), DENIED, way);
  await assert.rejects(text(scoped, `${base}/absent`), { code: -32008 });
  await assert.rejects(text(scoped, "deck-content:/../operator.key"), { code: -32602 });

  const secrets = ["operator.key", "token", "running.json"].map((name) => fileUri(deck.home, name));
  for (const uri of [...secrets, `${base}/key`, `file:///proc/${deck.pid}/environ`])
    for (const client of [read, scoped]) await assert.rejects(text(client, uri), DENIED, uri);
  assert.equal((await text(full, secrets[0])).trim(), deck.operatorKey);

  assert.deepEqual((await scoped.call("resourceList", { uri: fileUri(outside) })).entries, []);
  await assert.rejects(scoped.call("resourceList", { uri: "file:///" }), DENIED);
  await assert.rejects(scoped.create("/"), DENIED);
  const uri = `${base}/notes.txt`;
  const params = {
    uri,
    data: "",
    source: uri,
    destination: `${uri}2`,
    channel: "ahp-terminal:/no",
  };
  for (const method of ["Write", "Delete", "Move", "Copy", "Mkdir"].map((it) => `resource${it}`))
    for (const client of [read, scoped]) await assert.rejects(client.call(method, params), DENIED);
  await assert.rejects(read.call("createTerminal", params), DENIED);
  await assert.rejects(full.call("createResourceWatch", { uri }), { code: -32601 });

  const above = await full.create(deck.folder);
  await assert.rejects(text(scoped, secrets[0]), DENIED);
  await full.call("disposeSession", { channel: above.session });
  await full.turn(chat, "edit ../outside/edited new");
  assert.equal(await text(scoped, fileUri(outside, "edited")), "new");
});

test("files are written, copied, moved and completed", async () => {
  const [folder, copy, moved] = ["a", "b", "c"].map((name) => fileUri(outside, name));
  const uri = `${folder}/file`;
  const write = (data, more = {}) =>
    full.call("resourceWrite", { uri, data, encoding: "utf-8", ...more });
  await full.call("resourceMkdir", { uri: folder });
  await write("ac");
  const { etag } = await full.call("resourceResolve", { uri });
  await write("b", { mode: "insert", position: 1, ifMatch: etag });
  await write("/w==", { mode: "append", encoding: "base64" });
  await assert.rejects(write("x", { ifMatch: etag }), { code: -32011 });
  await assert.rejects(write("x", { createOnly: true }), { code: -32010 });
  await assert.rejects(full.call("resourceCopy", { source: uri, destination: uri }), /itself/);
  await full.call("resourceCopy", { source: folder, destination: copy });
  await full.call("resourceMove", { source: copy, destination: moved });
  await full.call("resourceDelete", { uri: folder, recursive: true });
  assert.equal(
    await text(full, `${moved}/file`),
    Buffer.from("abc\xff", "latin1").toString("base64"),
  );
  await assert.rejects(text(full, uri), { code: -32008 });

  const typed = { channel: chat, kind: "userMessage", text: "🎛 see @SK now", offset: 10 };
  const { items } = await scoped.call("completions", typed);
  assert.deepEqual(
    items.map((it) => [it.insertText, it.rangeStart, it.attachment.uri]),
    [["@sketch é.js", 7, fileUri(work, "sketch é.js")]],
  );
});

test("changesets follow the repository, and a commit hides nothing of the session's", async () => {
  const [own, uncommitted] = (await full.state(session)).changesets.map((it) => it.uriTemplate);
  const names = (state) => state.files.map((it) => decodeURI(it.id).split("/").pop()).sort();
  await full.turn(chat, "edit notes.txt two; edit new.txt three");
  rmSync(join(work, "old.txt"));
  utimesSync(join(work, "sketch é.js"), 1, 1);
  const all = await scoped.when(uncommitted, (state) => state.status === "ready");
  assert.deepEqual(names(all), ["new.txt", "notes.txt", "old.txt"]);
  git("add", ".");
  git("commit", "-m", "second");
  await scoped.when(uncommitted, (state) => state.files.length === 0);
  const state = await scoped.when(own, (it) => it.status === "ready");
  assert.deepEqual(names(state), ["new.txt", "notes.txt"]);
  const { before, after, diff } = state.files.find((it) => it.id.endsWith("notes.txt")).edit;
  const sides = [await text(scoped, before.content.uri), await text(scoped, after.content.uri)];
  assert.deepEqual([sides, diff], [["1\n", "two"], { added: 1, removed: 1 }]);
  const [edit] = (await full.state(chat)).turns.at(-1).responseParts[0].toolCall.content;
  assert.equal(await text(scoped, edit.before.content.uri), "1\n");
});

test("a terminal runs the shell, and ends with its token", async () => {
  const owner = await Ahp.open(await mint(deck));
  const open = (channel) =>
    owner.call("createTerminal", {
      channel,
      cwd: fileUri(work),
      claim: { kind: "client", clientId: owner.id },
    });
  const channel = "ahp-terminal:/one";
  await open(channel);
  await assert.rejects(read.state(channel), DENIED);
  assert.match(await read.offer(channel, { type: "terminal/input", data: "id\n" }), /level full/);
  await owner.tell(channel, { type: "terminal/resized", cols: 99, rows: 9 });
  await owner.tell(channel, { type: "terminal/input", data: "stty size; pwd; exit 4\n" });
  const ended = await owner.when(channel, (state) => state.lifecycle.status === "exited");
  assert.ok(ended.content[0].value.includes(`9 99\r\n${work}\r\n`));
  assert.equal(ended.lifecycle.exitCode, 4);
  assert.equal((await owner.state("ahp-terminal:/stale")).lifecycle.status, "exited");

  await open("ahp-terminal:/two");
  await owner.tell("ahp-terminal:/two", { type: "terminal/input", data: "echo pid=$$\n" });
  const pidOf = (state) => Number(/pid=(\d+)\s/.exec(state.content[0]?.value)?.[1]);
  const pid = pidOf(await owner.when("ahp-terminal:/two", pidOf));
  await deck.cli(["token", "revoke", (await tokenIds(deck)).at(-1)]);
  await until(() => !isAlive(pid));
  assert.deepEqual((await full.state(ROOT)).terminals, []);
});

test("a client that stops reading is dropped, and holds up nobody", async () => {
  const { session, chat } = await full.create(work);
  const stalled = await Ahp.open(urls.read);
  await stalled.state(chat);
  stalled.socket.pause();
  await full.start(chat, "flood 30");
  await full.when(session, (state) => state.chats[0].status === 1);
  stalled.socket.resume();
  await until(() => stalled.isClosed);
  assert.match(readFileSync(join(deck.home, "deck.log"), "utf8"), /dropped a client/);
});
