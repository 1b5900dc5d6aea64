// The built-in agent, against a scripted model.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PNG } from "pngjs";
import { BINARY, finished, until } from "./support/deck.ts";
import { KEY, ScriptedModel } from "./support/model.ts";
import { Box, FRONT_PAGE, module, pointedAt, site } from "./support/toolbox.ts";

const calls = (name, given = {}) => ({ calls: [{ name, arguments: given }] });
const lastResult = (asked) => JSON.parse(asked.results.at(-1));
const never = new Promise(() => {});

async function open(t, config = {}) {
  const model = await ScriptedModel.start(t);
  return { model, box: new Box(t, config, model.env) };
}

/** The tool `slow` runs until the test ends. */
async function openWithSlowTool(t) {
  const { host, url } = await site(t, () => {});
  const { model, box } = await open(t, { toolbox: { allow_private: [host] } });
  await box.start();
  await box.create("slow", module(`await fetch("${url}")`, { hosts: [host] }));
  return { model, box };
}

for (const provider of ["anthropic", "openai"]) {
  test(`${provider}: uses a tool, writes one, and after a restart reuses and repairs it`, async (t) => {
    let field = "text";
    const web = await site(t, ({ url }, response) => {
      const german = `de:${decodeURIComponent(url.slice(1))}`;
      response.end(url === "/" ? FRONT_PAGE : JSON.stringify({ [field]: german }));
    });
    const { model, box } = await open(t, { toolbox: { allow_private: [web.host] } });
    const chat = (args, input) => box.cli(["chat", "--model", `${provider}:m`, ...args], { input });
    const translator = (read) => ({
      text: `\`\`\`js
export const schema = { type: "object", properties: { text: { type: "string" } } };
export const grants = { hosts: ["${web.host}"] };
export const run = async ({ text }) => (await (await fetch("${web.url}/" + text)).json()).${read}.trim();
\`\`\``,
    });
    await box.cli(["toolbox"]);
    box.write("scrape_hacker_news.js", pointedAt(box.read("scrape_hacker_news.js"), web));

    model.will(
      { text: "That tool exists.", ...calls("scrape_hacker_news", { count: 3 }) },
      (asked) => ({ text: `1. ${lastResult(asked).result[0].title}` }),
      calls("list_tools", { search: "translate" }),
      calls("create_tool", { name: "translate_text", description: "Translates to German." }),
      translator("text"),
      calls("run_tool", { name: "translate_text", arguments: { text: "Feedback" } }),
      (asked) => ({ text: lastResult(asked).result }),
    );
    const first = await chat(
      [],
      "Get me the top 3 stories.\nTranslate the first.\n/tools\n/quit\n",
    );
    assert.match(first.stdout, /That tool exists.\n1. Feedback & you\nde:Feedback\n/, first.stderr);
    assert.match(first.stdout, /translate_text +Translates to German/);
    assert.match(first.stderr, /Tool translate_text created and loaded/);
    const offered = model.asked.map(({ tools }) => tools.includes("translate_text"));
    assert.deepEqual(offered, [false, false, false, false, false, true, true]);

    await box.stop();
    const reuse = calls("translate_text", { text: "Shaders" });
    const repeat = (asked) => ({ text: lastResult(asked).result });
    model.will(reuse, repeat);
    const second = await chat(["Translate the next headline too."]);
    assert.deepEqual([second.code, second.stdout], [0, "de:Shaders\n"]);

    field = "translation";
    model.will(reuse, translator("translation"), repeat);
    const third = await chat(["-"], "Again.");
    assert.equal(third.stdout, "de:Shaders\n");
    assert.match(third.stderr, /repaired as version 2/);
    assert.match(model.asked.at(-2).prompts[0], /TypeError[^]*translate_text.js:\d/);
    assert.deepEqual(
      [model.left, new Set(model.asked.map((it) => it.provider))],
      [0, new Set([provider])],
    );

    assert.match(JSON.stringify(await box.call("show_journal")), /"role":"agent","door":"chat"/);
    for (const entry of readdirSync(box.home, { recursive: true, withFileTypes: true })) {
      if (!entry.isFile()) continue;
      assert.ok(!readFileSync(join(entry.parentPath, entry.name)).includes(KEY), entry.name);
    }
  });
}

test("every provider calls the deck's tools and sees the picture", async (t) => {
  const { model, box } = await open(t);
  for (const provider of ["anthropic", "openai", "gemini", "ollama"]) {
    const block = { name: "hydra_block", arguments: { name: "a", code: "solid(0, 1, 0).out()" } };
    model.will(
      { calls: [block, { name: "hydra_look", arguments: { max_width: 32 } }] },
      { text: "Green 😀\u001b]0;title\u0007" },
    );
    const { stdout, stderr } = await box.cli(["chat", "-m", `${provider}:m`, "Look"]);
    assert.equal(stdout, "Green 😀]0;title\n", stderr);
    const asked = model.asked.at(-1);
    assert.deepEqual([asked.provider, asked.results.length], [provider, 2]);
    assert.deepEqual([...PNG.sync.read(asked.pictures[0]).data.subarray(0, 3)], [0, 255, 0]);
    assert.ok(!asked.tools.includes("toolbox_settings"));
  }
  assert.match(JSON.stringify(model.asked[5].body.contents), /"thoughtSignature":"c2lnbmVk"/);
});

test("a missing key, a wrong key, a rate limit and a full context are each handled", async (t) => {
  const { model, box } = await open(t);
  const chat = (spec, input, env = {}) => box.cli(["chat", "-m", spec], { input, env });
  const missing = await chat("openai:m", "", { OPENAI_API_KEY: " " });
  assert.deepEqual(
    [missing.code, missing.stderr],
    [2, "error: openai:m needs a key. Set OPENAI_API_KEY.\n"],
  );
  assert.match((await chat("gpt", "")).stderr, /provider:name/);

  for (const spec of ["anthropic:m", "openai:m", "gemini:m"]) {
    const wrong = { ANTHROPIC_API_KEY: "sk-no", OPENAI_API_KEY: "sk-no", GEMINI_API_KEY: "sk-no" };
    const refused = await box.cli(["chat", "-m", spec, "Hi"], { env: wrong });
    assert.equal(refused.code, 1);
    assert.match(refused.stderr, /refused the key/);
    assert.ok(!refused.stderr.includes("sk-no"));

    model.will({ error: "rate_limit" }, { text: "1" }, { error: "context_full" }, { text: "2" });
    model.will({ error: "context_full" }, { error: "context_full" }, { text: "4" }, { text: "5" });
    const { stdout, stderr } = await chat(spec, "one\ntwo\nhuge\nfour\n/clear\nfive\n");
    assert.equal(stdout, "1\n2\n4\n5\n", stderr);
    assert.match(stderr, /Trying again in 1 s[^]*older half[^]*does not fit/);
    const prompts = model.asked.slice(-6).map((asked) => asked.prompts.join());
    assert.deepEqual(prompts, ["one,two", "two", "two,huge", "huge", "two,four", "five"]);
  }
  model.close();
  assert.match((await chat("ollama:m", "Hi\n")).stderr, /could not be reached/);
});

test("Ctrl-C during a tool call ends a one-shot chat", async (t) => {
  const { model, box } = await openWithSlowTool(t);
  model.will(calls("slow"));
  const child = box.spawn(["chat", "Go"]);
  child.stderr.once("data", () => child.kill("SIGINT"));
  const { code, stderr } = await finished(child);
  assert.deepEqual([code, stderr], [130, "  > slow {}\nCancelled.\n"]);
});

test("in a terminal, lines are edited and recalled, and Ctrl-C cancels an answer", async (t) => {
  const { model, box } = await openWithSlowTool(t);
  const inTerminal = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))";
  const env = { ...box.env, TERM: "xterm" };
  const child = spawn("python3", ["-c", inTerminal, BINARY, "chat"], { env });
  t.after(() => child.kill());
  let screen = "";
  child.stdout.on("data", (chunk) => (screen += chunk));
  const type = async (after, keys) => {
    await until(() => after.test(screen));
    screen = "";
    child.stdin.write(keys);
  };
  model.will({ text: "Once upon", hold: never }, { calls: [{ name: "slow" }, { name: "slow" }] });
  model.will({ text: "The end" });
  await type(/you> /, "tory\u0001s\r");
  await type(/Once upon/, "\u0003");
  await type(/Cancelled[^]*you> /, "\u001b[A two\r");
  await type(/> slow/, "\u0003");
  await type(/Cancelled[^]*you> /, "on\r");
  const ended = finished(child);
  await type(/The end[^]*you> /, "\u0004");
  assert.equal((await ended).code, 0);
  const { prompts, results } = model.asked[2];
  assert.deepEqual(prompts, ["story", "story two", "on"]);
  assert.match(results.join(), /may have had its effect.*did not run/);
});
