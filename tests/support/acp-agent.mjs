// An ACP agent that does what the prompt's last line says, with `;` between steps.
// Flags: --steers, --resumes, --older (modes and models instead of config options).
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const has = (flag) => process.argv.includes(`--${flag}`);
const send = (message) =>
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const settings = { model: "small", mode: "careful", fast: false };
const answers = new Map();
let [sessionId, opening, turn] = [randomUUID(), {}, {}];

const update = (sessionUpdate, fields) =>
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
const say = (text) => update("agent_message_chunk", { content: { type: "text", text } });
const texts = (prompt) => prompt.map((block) => block.text ?? block.uri ?? block.type).join("\n");

function offer() {
  const list = (key, ...values) => values.map((it) => ({ [key]: it, name: it.toUpperCase() }));
  if (has("older")) {
    return {
      modes: { currentModeId: settings.mode, availableModes: list("id", "careful", "bold") },
      models: { currentModelId: settings.model, availableModels: list("modelId", "big", "small") },
    };
  }
  const option = (id, options) => ({ id, name: id, currentValue: settings[id], options });
  return {
    configOptions: [
      option("model", [{ group: "all", options: list("value", "big", "small") }]),
      option("mode", list("value", "careful", "bold")),
      option("fast"),
    ],
  };
}

const STEPS = {
  say,
  think: (text) => update("agent_thought_chunk", { content: { type: "text", text } }),
  wait: () => turn.woken,
  sleep: (ms) => sleep(Number(ms)),
  deaf: () => new Promise(() => {}),
  report() {
    const { prompt } = turn;
    say(JSON.stringify({ pid: process.pid, env: process.env, settings, opening, prompt }));
  },
  child: () => say(`${spawn("sleep", ["600"], { stdio: "ignore" }).pid}`),
  crash(words) {
    process.stderr.write(words);
    process.stdout.write("", () => process.exit(3));
    return STEPS.deaf();
  },
  plan: (status) => update("plan", { entries: [{ content: "mix", status }] }),
  both: () => Promise.all([STEPS.ask("first"), STEPS.ask("second")]),
  lasting: () => STEPS.ask("lasting", ["allow_always", "reject_always"]),
  vague(text) {
    const content = [{ type: "content", content: { type: "text", text } }];
    return STEPS.ask("Shell", undefined, { rawInput: undefined, content });
  },
  /** Says what it would change in one message, and asks in the next. */
  async propose() {
    const lines = (middle) => `${"same\n".repeat(9)}${middle}\n`;
    const edit = { type: "diff", path: "set.js", oldText: lines("red"), newText: lines("blue") };
    const toolCallId = randomUUID();
    update("tool_call", { toolCallId, kind: "edit", content: [edit] });
    await STEPS.ask("Edit", undefined, { toolCallId });
  },
  spill: () => STEPS.crash(`bad ${process.env.ANTHROPIC_API_KEY} ${process.env.HYDRA_DECK_TOKEN}`),
  async ask(title, kinds = ["allow_always", "allow_once", "reject_once"], more = {}) {
    const toolCall = { toolCallId: randomUUID(), title, rawInput: { title }, ...more };
    update("tool_call", { ...toolCall, status: "pending" });
    const options = kinds.map((kind) => ({ kind, optionId: kind, name: kind }));
    const id = toolCall.toolCallId;
    send({ id, method: "session/request_permission", params: { sessionId, toolCall, options } });
    const { outcome } = await new Promise((answered) => answers.set(id, answered));
    const status = outcome.optionId?.startsWith("allow") ? "completed" : "failed";
    update("tool_call_update", { toolCallId: id, status });
    say(outcome.optionId ?? outcome.outcome);
  },
  edit(words) {
    const [name, newText] = words.split(" ");
    const path = resolve(name);
    const oldText = existsSync(path) ? readFileSync(path, "utf8") : null;
    writeFileSync(path, newText);
    const content = [{ type: "diff", path, oldText, newText }];
    update("tool_call", { toolCallId: randomUUID(), kind: "edit", status: "completed", content });
  },
  /** Each chunk is the time at which it was sent. */
  async stamps(words) {
    const [count, gap] = words.split(" ").map(Number);
    for (let sent = 0; sent < count; sent++) {
      say(`${process.hrtime.bigint()} `);
      await sleep(gap);
    }
  },
  async flood(megabytes) {
    for (let sent = 0; sent < megabytes * 10; sent++) {
      say("x".repeat(100_000));
      await sleep(5);
    }
  },
};

const resume = (method) => (params) => {
  sessionId = params.sessionId;
  opening = { method, ...params };
  say("an old answer, replayed");
  return offer();
};

const METHODS = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: { loadSession: has("resumes") },
    _meta: { steering: { supported: has("steers") } },
  }),
  "session/new"(params) {
    opening = { method: "new", ...params };
    return { sessionId, ...offer() };
  },
  "session/load": resume("load"),
  "session/set_mode": ({ modeId }) => void (settings.mode = modeId),
  "session/set_model": ({ modelId }) => void (settings.model = modelId),
  "session/set_config_option"({ configId, value }) {
    settings[configId] = value;
    if (value === "bold") settings.fast = true;
    return offer();
  },
  async "session/prompt"({ prompt }) {
    const mine = (turn = { prompt: texts(prompt) });
    mine.woken = new Promise((wake) => (mine.wake = wake));
    for (const step of mine.prompt.split("\n").at(-1).split(";")) {
      const [name, ...words] = step.trim().split(" ");
      await (Object.hasOwn(STEPS, name) ? STEPS[name](words.join(" ")) : say(`heard ${step}`));
      if (mine.isCancelled) break;
    }
    if (mine.isCancelled) say("too late");
    return { stopReason: mine.isCancelled ? "cancelled" : "end_turn" };
  },
  "session/cancel"() {
    turn.isCancelled = true;
    turn.wake?.();
  },
  "_session/steering"({ prompt }) {
    say(`steered ${texts(prompt)}`);
    void sleep(20).then(turn.wake);
    return { outcome: "injected" };
  },
};

process.stdout.write("A banner that is not JSON\n");
createInterface(process.stdin)
  .on("close", () => process.exit(0))
  .on("line", async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!method) return answers.get(id)?.(result);
    const answer = (await METHODS[method](params)) ?? {};
    if (id !== undefined) send({ id, result: answer });
  });
