// One session in the terminal, the page and an editor at once, and the commands around it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { AGENT, Ahp, chatOf, mint, said, sessionDeck } from "./support/ahp.ts";
import { finished, until } from "./support/deck.ts";
import { blocks, colour, GREEN, RED } from "./support/hydra.ts";
import { ScriptedModel } from "./support/model.ts";
import { newProfile, openPage } from "./support/page.ts";

const writes = (code) => [{ name: "hydra_block", arguments: { name: "base", code } }];

test("a turn from the terminal streams to the page, which lets the agent play", async (t) => {
  const model = await ScriptedModel.start(t);
  const deck = sessionDeck(t, model.env);
  const editor = await Ahp.open(await mint(deck));
  const page = await openPage(await newProfile(t), deck, { path: "/?w=64&h=36", unlock: true });
  await page.getByRole("button", { name: "Chat", exact: true }).click();
  const markup = "<img src=x onerror=alert(1)> \x1b[2JGreen it is.";
  let release;
  const hold = new Promise((go) => (release = go));
  model.will({ text: markup, calls: writes(GREEN), hold }, { text: "Done." });

  const first = deck.cli(["session", "new", "--agent", "deck", "make it green"]);
  await page.locator(".said", { hasText: "Green it is." }).waitFor();
  assert.equal(await page.locator(".transcript img").count(), 0);
  // The terminal is the `ahp` crate's client. This second one joins in mid-turn.
  const watcher = deck.spawn(["session", "attach"]);
  const watched = finished(watcher);
  await new Promise((streamed) => watcher.stdout.once("data", streamed));
  watcher.stdin.end();
  release();
  await page.locator(".request", { hasText: GREEN }).waitFor();
  assert.deepEqual(await blocks(deck), {});
  await page.getByRole("button", { name: "Allow", exact: true }).click();
  for (const { code, stdout, stderr } of [await first, await watched]) {
    assert.deepEqual([code, stdout], [0, `${markup.replace("\x1b", "")}\nDone.\n`]);
    assert.match(stderr, /Allow hydra_block[^]*answered: Allow/);
  }
  assert.deepEqual(await blocks(deck, "author"), { base: "agent" });
  await until(async () => (await colour(deck)) === "00ff00");

  // And the other way round: the page asks, and the terminal refuses.
  const send = (text) =>
    page
      .getByLabel("Message")
      .fill(text)
      .then(() => page.keyboard.press("Enter"));
  model.will({ calls: writes(RED) }, { text: "As you wish." });
  await send("now red");
  await page.locator(".request").waitFor();
  assert.match((await deck.cli(["session", "attach"], { input: "/no\n" })).stdout, /As you wish/);
  assert.deepEqual(await blocks(deck), { base: GREEN });
  assert.match(model.asked.at(-1).results.at(-1), /did not allow/);

  await page.getByLabel("Agent", { exact: true }).selectOption("plain");
  await page.getByLabel("Model").waitFor({ state: "detached" });
  await page.locator(".said", { hasText: "As you wish." }).waitFor();
  await send("say moved; wait");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.locator(".ending", { hasText: "Cancelled" }).waitFor();
  await page.getByRole("button", { name: "Fork" }).first().click();
  await until(async () => (await page.locator(".asked").count()) === 1);
  await page.getByLabel("Session").selectOption("");
  await send("say fresh");
  await page.locator(".said", { hasText: "fresh" }).waitFor();
  const [{ resource }, older] = (await editor.call("listSessions")).items;
  assert.equal(said((await editor.state(chatOf(resource))).turns[0]), "fresh");
  assert.deepEqual([older.provider, older.chats.length], ["plain", 2]);

  await send("propose");
  await page.locator(".request .added", { hasText: "+blue" }).waitFor();
  await page.getByRole("button", { name: "reject_once" }).click();
  await page.locator(".said", { hasText: "reject_once" }).waitFor();

  // The second click of a double click meets the request that has moved up.
  await send("both");
  await until(async () => (await page.locator(".answers:enabled").count()) === 2);
  await page.evaluate(`new Promise((clicked) => {
    const click = () => document.querySelector(".answers button").click();
    const watcher = new MutationObserver(() => clicked(watcher.disconnect(), click()));
    watcher.observe(document.querySelector(".transcript"), { childList: true });
    click();
  })`);
  await page.getByRole("button", { name: "reject_once" }).click();
  const { turns } = await editor.when(chatOf(resource), (it) => it.turns.length === 3);
  assert.equal(said(turns[2]), "allow_alwaysreject_once");

  const watching = await openPage(await newProfile(t), deck, { path: "/?w=64&h=36" });
  assert.equal(await watching.getByRole("button", { name: "Chat", exact: true }).count(), 0);
});

test("the terminal adds agents, and drives a session from a script", async (t) => {
  const deck = sessionDeck(t);
  const run = async (line, input = "") => deck.cli(line.split(" "), { input });
  await deck.cli(["agent", "add", "Mine", "--env", "MOOD=calm", "--", process.execPath, AGENT]);
  await run("agent set mine big");
  assert.match((await run("agent list")).stdout, /^\* mine +installed .*\(big\)\n {2}deck /);
  for (const [line, cause] of [
    ["agent add ghost -- no-such-program", /no program "no-such-program"/],
    ["agent add my_agent -- node", /cannot name an agent/],
    ["agent set nobody", /no agent "nobody"/],
    ["session new --folder absent", /absent is not a folder/],
    ["session new --agent deck", /API_KEY/],
    ["session attach 123", /no session's id/],
  ])
    assert.match((await run(line)).stderr, cause);

  const { settings, env } = JSON.parse(
    (await run("session new", "/set mode bold\r\nreport")).stdout,
  );
  assert.deepEqual([settings.model, settings.mode, env.MOOD], ["big", "bold", "calm"]);
  const script = [
    "ask it",
    "/pick 1",
    "/side",
    "say aside",
    "/agent able",
    "say again",
    "/title Set",
  ];
  const { stdout, code } = await run("session attach", script.join("\n"));
  assert.equal(code, 0);
  assert.match(stdout, /allow_always\naside\n[^]*again\n$/);
  const [id] = /^\w{8}(?= +able +unread .* Set$)/m.exec((await run("session list")).stdout);
  assert.equal((await run(`session attach ${id}`, "crash bang")).code, 1);
  await run(`session attach ${id}`, "/done");
  assert.equal((await run("session list")).stdout, "");
  assert.match((await run("session list --all")).stdout, / done /);
  await run(`session delete ${id}`);
  await deck.stop();
  assert.equal((await run("session list --all --json")).stdout.trim(), "[]");
});

test("another editor runs the built-in agent, and loads its conversation later", async (t) => {
  const model = await ScriptedModel.start(t);
  const deck = sessionDeck(t, model.env);
  const place = { cwd: join(deck.folder, "work"), mcpServers: [] };
  const editor = () => {
    const child = deck.spawn(["acp"]);
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return async (method, params) => {
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`);
      for (const texts = []; ;) {
        const frame = JSON.parse((await lines.next()).value);
        if (!frame.method) return { ...frame.result, error: frame.error, texts };
        texts.push(frame.params.update.content?.text ?? "");
      }
    };
  };
  let ask = editor();
  assert.equal((await ask("initialize", { protocolVersion: 1 })).protocolVersion, 1);
  const { sessionId } = await ask("session/new", place);
  await ask("session/set_config_option", { sessionId, configId: "mode", value: "play" });
  model.will({ calls: writes(RED) }, { text: "Red." });
  const prompt = [{ type: "text", text: "red" }];
  assert.equal((await ask("session/prompt", { sessionId, prompt })).stopReason, "end_turn");
  assert.deepEqual(await blocks(deck), { base: RED });

  ask = editor();
  assert.deepEqual((await ask("session/load", { ...place, sessionId })).texts, ["red", "Red."]);
  assert.match(
    (await ask("session/load", { ...place, sessionId: "../x" })).error.message,
    /no session/,
  );
});
