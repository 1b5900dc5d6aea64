// A deck, and the real bridge in a simulated TouchDesigner, in folders with spaces and accents.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { type Answer, callTool, Deck, ROOT, until } from "./deck.ts";

const VENV_PYTHON = join(ROOT, ".venv/bin/python");
const PYTHON = existsSync(VENV_PYTHON) ? VENV_PYTHON : "python3";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Python's values
type Json = any;

export class Simulator {
  private readonly child: ChildProcess;
  private readonly answers: AsyncIterator<string>;
  /** What was printed in the Textport. */
  printed = "";

  constructor(program: string, env: Record<string, string>, file?: string) {
    const child = spawn(program, file ? [file] : [], { env, cwd: env.HOME });
    child.stderr.on("data", (chunk) => (this.printed += chunk));
    child.stdin.on("error", () => {});
    this.answers = createInterface(child.stdout)[Symbol.asyncIterator]();
    this.child = child;
  }

  get pid(): number {
    return this.child.pid ?? 0;
  }

  /** Runs Python in the Textport, and returns the value of its last expression. */
  async run(code: string): Promise<Json> {
    this.child.stdin?.write(JSON.stringify(code) + "\n");
    const { done, value } = await this.answers.next();
    if (done) throw new Error(`the simulator has ended: ${this.printed}`);
    const answer = JSON.parse(value);
    if (answer.error) throw new Error(answer.error);
    return answer.value;
  }

  value(path: string, name: string): Promise<Json> {
    return this.run(`op('${path}').par.${name}.eval()`);
  }

  signal(name: NodeJS.Signals): void {
    this.child.kill(name);
  }

  async kill(): Promise<void> {
    if (this.child.exitCode !== null || this.child.signalCode !== null) return;
    this.child.kill("SIGKILL");
    await once(this.child, "exit");
  }

  async quit(): Promise<void> {
    this.child.stdin?.write('"quit_cleanly()"\n');
    await once(this.child, "exit");
  }
}

export const [noise, level, out, colour] = ["noise1", "level1", "out1", "colour"].map(
  (name) => `/project1/${name}`,
);

const PROJECT = `
p = op('/project1')
noise = p.create(noiseTOP, 'noise1'); noise.par.tz.expr = 'absTime.seconds'
level = p.create(levelTOP, 'level1'); level.inputConnectors[0].connect(noise.outputConnectors[0])
out = p.create(nullTOP, 'out1'); out.inputConnectors[0].connect(level.outputConnectors[0])
p.create(constantTOP, 'colour')
for name in ('master', 'fx1', 'fx2'):
    page = p.create(baseCOMP, name).appendCustomPage('Look')
    page.appendFloat('Opacity'); page.appendFloat('Mix')
    page.appendPulse('Flash'); page.appendFile('Clip')
`;

export class Rig {
  readonly deck: Deck;
  readonly project: string;
  folder: string;
  td!: Simulator;
  client!: Client;
  /** For the Textport. */
  line = "";
  private readonly simulators: Simulator[] = [];
  private dropped = 0;

  constructor(test?: TestContext, config: object = {}, env: Record<string, string> = {}) {
    const unset = ["DIR", "TOX_ROOTS", "FORMAT", "DETAIL"].map((it) => [`TOUCHBRIDGE_${it}`, ""]);
    this.deck = new Deck(undefined, { ...Object.fromEntries(unset), ...env });
    test?.after(() => this.dispose());
    const { folder, home } = this.deck;
    this.folder = join(home, "touchdesigner/bridge");
    this.project = join(folder, "Noël's shows");
    for (const made of [home, this.project, join(folder, "bin")]) mkdirSync(made);
    writeFileSync(join(home, "config.json"), JSON.stringify(config));
    const script = `#!/bin/sh\nSIMULATOR_BIN="$(dirname "$0")" PYTHONPATH='${ROOT}tests' OPENBLAS_NUM_THREADS=1 exec '${PYTHON}' -m simulator "$@"\n`;
    writeFileSync(join(folder, "bin/TouchDesigner"), script, { mode: 0o755 });
  }

  /** A small project with the bridge in it, saved as `Fête set.1.toe`, and an MCP client. */
  static async start(
    test?: TestContext,
    config: object = {},
    env: Record<string, string> = {},
  ): Promise<Rig> {
    const rig = new Rig(test, config, env);
    rig.td = rig.open();
    await rig.install();
    rig.client = await rig.deck.mcp(["--format", "json"]);
    await rig.td.run(PROJECT);
    await rig.td.run(rig.line);
    await rig.td.run(`project.save(${JSON.stringify(rig.file("Fête set.1.toe"))})`);
    await until(async () => (await rig.call("bridge_status")).project?.name === "Fête set.2.toe");
    return rig;
  }

  async install(...args: string[]): Promise<void> {
    const { code, stdout, stderr } = await this.deck.cli(["touchdesigner", "install", ...args]);
    assert.equal(code, 0, stderr);
    this.line = stdout.trim();
  }

  open(file?: string): Simulator {
    const simulator = new Simulator(
      join(this.deck.folder, "bin/TouchDesigner"),
      this.deck.env,
      file,
    );
    this.simulators.push(simulator);
    return simulator;
  }

  file(name: string): string {
    return join(this.project, name);
  }

  call(tool: string, args: object = {}): Promise<Answer> {
    return callTool(this.client, tool, args);
  }

  async ok(tool: string, args: object = {}): Promise<Answer> {
    const answer = await this.call(tool, args);
    assert.ok(answer.ok, `${tool}: ${JSON.stringify(answer)}`);
    return answer;
  }

  async refused(error: string, tool: string, args: object = {}): Promise<Answer> {
    const answer = await this.call(tool, args);
    assert.equal(answer.error, error, `${tool}: ${JSON.stringify(answer)}`);
    return answer;
  }

  operate(tool: string, args: object = {}): Promise<Answer> {
    return this.deck.call(tool, args, { operator: true });
  }

  async reach(state: string): Promise<void> {
    await until(async () => (await this.call("bridge_state")).state === state);
  }

  read(name: string): Json {
    return JSON.parse(readFileSync(join(this.folder, name), "utf8"));
  }

  command(method: unknown, params: unknown = {}, more: object = {}): string {
    const { boot } = this.read("status.json");
    const deadline = Date.now() / 1000 + 20;
    return JSON.stringify({ version: 1, boot, deadline, method, params, ...more });
  }

  /** Writes a command file as a person would, and returns its name. */
  drop(content: string | Buffer, name = `by hand ${++this.dropped}`): string {
    writeFileSync(join(this.folder, "commands", `${name}.json`), content);
    writeFileSync(join(this.folder, "wake"), "");
    return name;
  }

  async result(name: string): Promise<Json> {
    await until(() => existsSync(join(this.folder, "results", `${name}.json`)));
    return this.read(`results/${name}.json`);
  }

  byHand(method: unknown, params: unknown = {}, more: object = {}): Promise<Json> {
    return this.result(this.drop(this.command(method, params, more)));
  }

  async dispose(): Promise<void> {
    await Promise.all(this.simulators.map((simulator) => simulator.kill()));
    await this.deck.dispose();
  }
}
