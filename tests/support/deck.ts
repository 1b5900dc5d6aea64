// The real binary, in a fresh home and on a free port.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY =
  process.env.HYDRA_DECK_BINARY ??
  resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "release", "hydra-deck");

/** A tool's JSON, with its pictures as PNG files. */
export interface Answer {
  ok: boolean;
  pictures: Buffer[];
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- each tool has its own fields
  [field: string]: any;
}

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
  /** stdout, undecoded. */
  bytes: Buffer;
}

type Environment = Record<string, string>;

export class Deck {
  /** A scratch folder: the commands' working folder and HOME, with the deck's home inside. */
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "hydra-deck-")));
  readonly home = join(this.folder, "deck hôme");
  readonly env: Environment;
  private readonly clients: Client[] = [];
  private readonly children = new Set<ChildProcessWithoutNullStreams>();

  /** Starts nothing. With a test's context it is disposed of when that test ends. */
  constructor(test?: TestContext, env: Environment = {}) {
    const leadsToRealSettings =
      /^(HYDRA_|XDG_CONFIG_HOME|CODEX_HOME|CLAUDE_CONFIG_DIR|APPDATA|TOUCHBRIDGE_|OHZI_)|_(API_KEY|AUTH_TOKEN|BASE_URL)$/;
    const inherited = Object.entries(process.env).filter(
      ([name]) => !leadsToRealSettings.test(name),
    );
    this.env = {
      ...(Object.fromEntries(inherited) as Environment),
      HOME: this.folder,
      USERPROFILE: this.folder,
      HYDRA_DECK_HOME: this.home,
      HYDRA_DECK_PORT: "0",
      ...env,
    };
    test?.after(() => this.dispose());
  }

  /** A deck that is running. */
  static async start(test?: TestContext, env: Environment = {}): Promise<Deck> {
    const deck = new Deck(test, env);
    await deck.start();
    return deck;
  }

  /** Starts the deck, or starts it again after `stop` or `kill`. */
  async start(): Promise<void> {
    await this.succeed(["serve", "--detach"]);
  }

  async stop(): Promise<void> {
    await this.succeed(["stop"]);
  }

  /** `kill -9`. Returns once the process has gone. */
  async kill(): Promise<void> {
    const { pid } = this;
    process.kill(pid, "SIGKILL");
    await until(() => !isAlive(pid));
  }

  async dispose(): Promise<void> {
    await Promise.all(this.clients.splice(0).map((client) => client.close()));
    for (const child of this.children) child.kill("SIGKILL");
    if (existsSync(this.home)) await this.cli(["stop"], { env: { HYDRA_DECK_URL: "" } });
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  private get address(): { port: number; pid: number; token: string } {
    return JSON.parse(readFileSync(join(this.home, "running.json"), "utf8"));
  }

  get port(): number {
    return this.address.port;
  }

  get pid(): number {
    return this.address.pid;
  }

  get token(): string {
    return this.address.token;
  }

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  get operatorKey(): string {
    return readFileSync(join(this.home, "operator.key"), "utf8").trim();
  }

  /** Calls a tool over REST, as an agent or, to write as `human`, as the operator. */
  async call(tool: string, args: object = {}, { operator = false } = {}): Promise<Answer> {
    const response = await fetch(`${this.url}/deck/tools/${tool}`, {
      method: "POST",
      headers: operator ? { "X-Hydra-Key": this.operatorKey } : { "X-Hydra-Token": this.token },
      body: JSON.stringify(args),
    });
    const json = (await response.json()) as { ok: boolean; pictures?: { data: string }[] };
    return {
      ...json,
      pictures: (json.pictures ?? []).map(({ data }) => Buffer.from(data, "base64")),
    };
  }

  /** The official client on `hydra-deck mcp`, which starts the deck if need be. */
  async mcp(args: string[] = [], capabilities = {}): Promise<Client> {
    const transport = new StdioClientTransport({
      command: BINARY,
      args: ["mcp", ...args],
      env: this.env,
      stderr: "ignore",
    });
    return this.connect(transport, capabilities);
  }

  /** The official client on the running deck's `/mcp`. */
  async mcpOverHttp(query = "", capabilities = {}): Promise<Client> {
    const requestInit = { headers: { Authorization: `Bearer ${this.token}` } };
    const url = new URL(`${this.url}/mcp${query}`);
    return this.connect(new StreamableHTTPClientTransport(url, { requestInit }), capabilities);
  }

  private async connect(
    transport: Parameters<Client["connect"]>[0],
    capabilities: object,
  ): Promise<Client> {
    const client = new Client({ name: "test client", version: "1.0.0" }, { capabilities });
    this.clients.push(client);
    await client.connect(transport);
    return client;
  }

  /** Starts the binary, and leaves it to the caller. */
  spawn(args: string[], env: Environment = {}): ChildProcessWithoutNullStreams {
    const child = spawn(BINARY, args, { cwd: this.folder, env: { ...this.env, ...env } });
    this.children.add(child);
    child.on("exit", () => this.children.delete(child));
    return child;
  }

  /** Runs the binary to its end. */
  cli(
    args: string[],
    options: { input?: string | Buffer; env?: Environment } = {},
  ): Promise<Finished> {
    const child = this.spawn(args, options.env);
    child.stdin.on("error", () => {}).end(options.input);
    return finished(child);
  }

  private async succeed(args: string[]): Promise<void> {
    const { code, stderr } = await this.cli(args);
    if (code !== 0) throw new Error(`hydra-deck ${args.join(" ")} failed: ${stderr}`);
  }
}

/** Calls a tool through an MCP client. */
export async function callTool(client: Client, name: string, args: object = {}): Promise<Answer> {
  const result = await client.callTool({ name, arguments: { ...args } });
  const [first, ...images] = result.content as [{ text: string }, ...{ data: string }[]];
  return {
    ...JSON.parse(first.text),
    pictures: images.map(({ data }) => Buffer.from(data, "base64")),
  };
}

export function finished(child: ChildProcessWithoutNullStreams): Promise<Finished> {
  const out: Buffer[] = [];
  const err: Buffer[] = [];
  child.stdout.on("data", (chunk: Buffer) => out.push(chunk));
  child.stderr.on("data", (chunk: Buffer) => err.push(chunk));
  return new Promise((done, fail) => {
    child.on("error", fail).on("close", (code) => {
      const bytes = Buffer.concat(out);
      done({
        code,
        bytes,
        stderr: Buffer.concat(err).toString(),
        get stdout() {
          return bytes.toString();
        },
      });
    });
  });
}

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    if (process.platform !== "linux") return true;
    // In a container, an orphan may never be reaped. Its files close when its last thread ends.
    return !/^State:\s+Z[^]*^Threads:\s+1$/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** Waits for a condition, and fails rather than hang. */
export async function until(isMet: () => unknown, timeoutMs = 30_000): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (!(await isMet())) {
    if (Date.now() > deadline) throw new Error(`still false after ${timeoutMs} ms: ${isMet}`);
    await sleep(5);
  }
}
