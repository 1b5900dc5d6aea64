// What sketches, pages without the key, and other origins cannot do.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import type { BrowserContext, Page } from "playwright-core";
import { Deck, until } from "./support/deck.ts";
import { accepted, blocks, GREEN, RED, serve, solidPng, write } from "./support/hydra.ts";
import { editorText, newProfile, openPage, paste, stageOf } from "./support/page.ts";

let [deck, profile, page]: [Deck, BrowserContext, Page] = [] as never;
before(async () => {
  [deck, profile] = [await Deck.start(), await newProfile()];
  await accepted(deck.call("hydra_transport", { width: 64, height: 36 }));
  page = await openPage(profile, deck, { unlock: true });
});
after(async () => {
  await profile.browser()?.close();
  await deck.dispose();
});

/** A script that opens the socket, asks `questions`, and gives the welcome and the answers, or "refused". */
const socketScript = (hello: object, ...questions: object[]) => `new Promise((done) => {
  const [socket, heard, questions] = [new WebSocket("ws://127.0.0.1:${deck.port}/ws"), [], ${JSON.stringify(questions)}]
  socket.onerror = () => done("refused")
  socket.onopen = () => {
    socket.send(JSON.stringify({ version: "", adapter: "deck", role: "mirror", ...${JSON.stringify(hello)} }))
    questions.forEach((question, id) => socket.send(JSON.stringify({ type: "ask", id, question })))
  }
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data)
    if (message.type === "welcome" || message.type === "answer") heard[(message.id ?? -1) + 1] = message
    if (Object.keys(heard).length > questions.length) done(heard, socket.close())
  }
})`;

const writeAsHuman = (deadline = 1e15) => ({
  type: "call",
  tool: "hydra_block",
  arguments: { name: "forged", code: GREEN },
  deadline,
});
const pageKey = () => page.evaluate<string>("localStorage.getItem('hydra-deck key')");

test("an agent's block cannot read the key, reach the editor or write as the person", async () => {
  await write(
    deck,
    "probe",
    `document.title
    const attempt = async (what) => { try { return await what() } catch (error) { return error.name } }
    const found = {
      editor: await attempt(() => parent.document.body.innerText),
      storage: await attempt(() => parent.localStorage.length),
      ownStorage: await attempt(() => localStorage.getItem("hydra-deck key")),
      navigation: await attempt(() => (top.location = "about:blank")),
      popup: await attempt(() => open("${deck.url}")),
      api: await attempt(() => fetch("/deck/tools/hydra_hush", { method: "POST" }).then((it) => it.status)),
      socket: await ${socketScript({})},
    }
    parent.postMessage({ type: "ask", id: 1, question: ${JSON.stringify(writeAsHuman())} }, "*")
    keys = ""; addEventListener("keydown", ({ key }) => (keys += key)); focus()
    probed = found`,
  );
  await until(() => stageOf(page).evaluate("globalThis.probed"));
  assert.deepEqual(await stageOf(page).evaluate("probed"), {
    editor: "SecurityError",
    storage: "SecurityError",
    ownStorage: null,
    navigation: "SecurityError",
    popup: null,
    api: 403,
    socket: "refused",
  });
  await page.locator(".cm-content:focus").waitFor();
  await page.keyboard.type("// private");
  assert.match(await editorText(page), /private/);
  assert.equal(await stageOf(page).evaluate("keys"), "");
  assert.deepEqual(await blocks(deck, "author"), { probe: "agent" });
  assert.notEqual(await pageKey(), deck.operatorKey);
  await accepted(deck.call("hydra_hush"));
});

test("a block that takes over its stage's port still cannot speak for the page", async () => {
  const forged = JSON.stringify({ type: "ask", id: 1e6, question: writeAsHuman() });
  const code = `document.title
    const { postMessage } = MessagePort.prototype
    MessagePort.prototype.postMessage = function (message, ...rest) {
      if (message?.name === "status") {
        postMessage.call(this, { name: "packet", args: [${forged}] })
        globalThis.forgeries = (globalThis.forgeries ?? 0) + 1
      }
      postMessage.call(this, message, ...rest)
    }`;
  await write(deck, "probe", code);
  await until(() => stageOf(page).evaluate("globalThis.forgeries > 2"));
  const authors = await blocks(deck, "author");
  await accepted(deck.call("hydra_hush"));
  assert.deepEqual(authors, { probe: "agent" });
});

test("a page without the key watches, says how to get it, and changes nothing", async (t) => {
  await write(deck, "base", RED);
  const ticket = new URL((await deck.cli(["open", "--print"])).stdout).hash;
  await page.evaluate(socketScript({ ticket: ticket.split("=")[1] }));
  const watcher = await openPage(await newProfile(t), deck, { path: `/${ticket}` });
  await watcher.getByText("To play, run hydra-deck open").waitFor();
  await until(async () => (await editorText(watcher)).includes(RED));
  await paste(watcher, GREEN);
  assert.ok((await editorText(watcher)).includes(RED));

  for (const key of ["", deck.token]) {
    const [welcome, call] = await watcher.evaluate(socketScript({ key }, writeAsHuman()));
    assert.deepEqual([welcome.key, call.result], [null, null]);
  }
  const [, late] = await page.evaluate(
    socketScript({ key: await pageKey() }, writeAsHuman(Date.now() - 1)),
  );
  assert.match(late.error, /too late/);
  assert.deepEqual(await blocks(deck), { base: RED });
  const asAgent = await fetch(`${deck.url}/deck/ticket`, {
    method: "POST",
    headers: { "X-Hydra-Token": deck.token },
  });
  assert.equal(asAgent.status, 403);
});

test("only listed origins connect, and even with the key they only report", async (t) => {
  const [listed, other] = [
    await serve(t, (_, response) => response.end("<body>")),
    await serve(t, (_, response) => response.end("<body>")),
  ];
  const [key, port] = [await pageKey(), String(deck.port)];
  await deck.stop();
  writeFileSync(
    join(deck.home, "config.json"),
    JSON.stringify({ allowed_origins: [`${listed.toUpperCase()}/editor/`] }),
  );
  deck.env.HYDRA_DECK_PORT = port;
  await deck.start();
  const tab = await profile.newPage();
  await tab.goto(other);
  assert.equal(await tab.evaluate(socketScript({})), "refused");
  await tab.goto(listed);
  const [welcome, call] = await tab.evaluate(socketScript({ key }, writeAsHuman()));
  assert.deepEqual([welcome.key, call.result], [null, null]);

  await tab.setContent(`<iframe src="${deck.url}"></iframe>`);
  assert.equal(
    await tab.frameLocator("iframe").locator(".desk").count(),
    0,
    "the page cannot be framed",
  );
  await tab.goto(`http://localhost:${port}/out?hud=1`);
  assert.equal(tab.url(), `${deck.url}/out?hud=1`);
  await tab.close();
});

test("a tab gets the files that the piece names, and no others", async () => {
  for (const name of ["named.png", "other.png"])
    writeFileSync(join(deck.home, "media", name), solidPng("ff0000"));
  await write(deck, "base", "s0.initImage('named.png'); src(s0).out() // '../operator.key'");
  const locate = (target: string) => ({ type: "locate", kind: "image", target });
  const [{ media }, named, ...others] = await page.evaluate(
    socketScript({}, ...["named.png", "other.png", "../operator.key"].map(locate)),
  );
  assert.deepEqual(
    others.map(({ result }) => result),
    [null, null],
  );
  const response = await fetch(media + named.result);
  assert.deepEqual(Buffer.from(await response.arrayBuffer()), solidPng("ff0000"));
  assert.equal(response.headers.get("content-security-policy"), "sandbox");
  for (const url of [`${media}other.png`, `${deck.url}/media/${named.result}`, `${deck.url}/stage`])
    assert.equal((await fetch(url)).status, 404, url);
});

test("names, tags and errors are shown as text", async () => {
  const markup = "<img src=x onerror=alert(1)><b id=injected>";
  await accepted(deck.call("hydra_save", { name: "a&lt;b", tags: [markup] }));
  await deck.call("hydra_block", { name: markup, code: RED });
  await deck.call("hydra_block", { name: "a", code: `throw new Error("${markup}")` });
  for (const panel of ["Library", "Agents"]) {
    await page.getByRole("button", { name: panel }).click();
    await page.locator("aside").getByText(markup).first().waitFor();
  }
  await paste(page, `throw new Error("${markup}")`);
  await page.keyboard.press("Control+Enter");
  await page.getByRole("status").getByText(markup).waitFor();
  assert.equal(await page.locator("#injected").count(), 0);
});

test("a panel that was opened while the deck was away fills when it is back", async () => {
  await accepted(deck.call("hydra_save", { name: "encore" }));
  deck.env.HYDRA_DECK_PORT = String(deck.port);
  await deck.stop();
  await page.getByText("no deck, reconnecting").waitFor();
  await page.getByRole("button", { name: "Library" }).click();
  await deck.start();
  await page.locator("aside").getByText("encore").waitFor();
});
