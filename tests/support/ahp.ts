// An AHP client as an editor would be one, and a deck with scripted agents.

/* eslint-disable @typescript-eslint/no-explicit-any -- JSON as it comes off the wire */

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { pathToFileURL } from "node:url";
import { Deck, ROOT as CHECKOUT, until } from "./deck.ts";

// Node 20 has no WebSocket, and Playwright brings the `ws` package.
const { ws: WebSocket } = createRequire(import.meta.url)("playwright-core/lib/utilsBundle");

export const ROOT = "ahp-root://";
export const AGENT = join(CHECKOUT, "tests/support/acp-agent.mjs");
export const fileUri = (...path: string[]): string => pathToFileURL(join(...path)).href;
export const message = (text: string, more = {}) => ({ text, origin: { kind: "user" }, ...more });
export const chatOf = (session: string): string =>
  `ahp-chat://default/${Buffer.from(session).toString("base64url")}`;

/** A turn's text. */
export function said(turn: any): string {
  const parts = turn?.responseParts.filter((part: any) => part.kind === "markdown") ?? [];
  return parts.map((part: any) => part.content).join("");
}

/** Not started. Its agents are `plain`, which is the default, `able` and `older`. */
export function sessionDeck(test?: TestContext, env: Record<string, string> = {}): Deck {
  const noKeys = { ANTHROPIC_API_KEY: "", OPENAI_API_KEY: "", GEMINI_API_KEY: "" };
  const deck = new Deck(test, { ...noKeys, GOOGLE_API_KEY: "", HYDRA_AHP_PORT: "0", ...env });
  const agent = (...flags: string[]) => ({ command: process.execPath, args: [AGENT, ...flags] });
  const agents = { plain: agent(), able: agent("--steers", "--resumes"), older: agent("--older") };
  mkdirSync(deck.home);
  mkdirSync(join(deck.folder, "work"));
  const roster = JSON.stringify({ version: 1, default: "plain", agents });
  writeFileSync(join(deck.home, "agents.json"), roster);
  return deck;
}

/** The address with a new token. Starts the deck if none runs. */
export async function mint(deck: Deck, level = "full"): Promise<string> {
  const { stdout, stderr, code } = await deck.cli(["token", "url", "--files", level]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

export class Ahp {
  readonly heard: any[] = [];
  onNotice: (notice: any) => unknown = (notice) => this.heard.push(notice);
  isClosed = false;
  hello: any;
  private count = 0;
  private readonly waiting = new Map<number, (answer: any) => void>();

  private constructor(
    readonly socket: any,
    readonly id: string,
  ) {
    socket.on("close", () => {
      this.isClosed = true;
      for (const answer of this.waiting.values()) answer({ error: { message: "closed" } });
    });
    socket.on("message", (data: Buffer) => {
      const frame = JSON.parse(data.toString());
      const origin = frame.params?.origin;
      if (frame.method) this.onNotice({ method: frame.method, ...frame.params });
      if (frame.method && origin?.clientId !== id) return;
      this.waiting.get(frame.id ?? origin?.clientSeq)?.(frame);
    });
  }

  /** With no handshake. Rejects with the HTTP status of a refusal. */
  static dial(url: string, options = {}, id: string = randomUUID(), protocols: string[] = []) {
    const socket = new WebSocket(url, protocols, { maxPayload: 1 << 30, ...options });
    return new Promise<Ahp>((resolve, reject) => {
      socket.on("open", () => resolve(new Ahp(socket, id))).on("error", reject);
    });
  }

  static async open(url: string, version = "1.0.0", options = {}): Promise<Ahp> {
    const client = await Ahp.dial(url, options);
    const hello = { protocolVersions: [version], clientId: client.id };
    client.hello = await client.call("initialize", { ...hello, initialSubscriptions: [ROOT] });
    return client;
  }

  private send(frame: (id: number) => object): Promise<any> {
    const id = ++this.count;
    return new Promise<any>((answered, failed) => {
      this.waiting.set(id, answered);
      const text = JSON.stringify({ jsonrpc: "2.0", ...frame(id) });
      this.socket.send(text, (error?: Error) => error && failed(error));
    }).finally(() => this.waiting.delete(id));
  }

  async call(method: string, params = {}): Promise<any> {
    const answer = await this.send((id) => ({ id, method, params: { channel: ROOT, ...params } }));
    if (answer.error) throw Object.assign(new Error(answer.error.message), answer.error);
    return answer.result;
  }

  /** Returns the reason, if the action is rejected. */
  async offer(channel: string, action: object): Promise<string | undefined> {
    const method = "dispatchAction";
    const echo = await this.send((clientSeq) => ({
      method,
      params: { channel, clientSeq, action },
    }));
    return echo.error?.message ?? echo.params.rejectionReason;
  }

  async tell(channel: string, action: object): Promise<void> {
    assert.equal(await this.offer(channel, action), undefined);
  }

  async state(channel: string, turns?: number): Promise<any> {
    return (await this.call("subscribe", { channel, view: { turns } })).snapshot.state;
  }

  /** The channel's state, once it meets a condition. */
  async when(channel: string, isMet: (state: any) => unknown): Promise<any> {
    let state;
    await until(async () => isMet((state = await this.state(channel))), 20_000).catch((error) => {
      throw new Error(`${isMet} never held of ${JSON.stringify(state!).slice(-3000)}`, error);
    });
    return state;
  }

  async create(folder: string, provider = "plain"): Promise<{ session: string; chat: string }> {
    const channel = `${provider}:/${randomUUID()}`;
    await this.call("createSession", { channel, provider, workingDirectories: [fileUri(folder)] });
    return { session: channel, chat: chatOf(channel) };
  }

  /** Starts a turn, and returns its id. */
  async start(chat: string, text: string, more = {}): Promise<string> {
    const [turnId, startedAt] = [randomUUID(), new Date().toISOString()];
    const type = "chat/turnStarted";
    await this.tell(chat, { type, turnId, startedAt, message: message(text, more) });
    return turnId;
  }

  /** Runs a turn to its end, and returns it. */
  async turn(chat: string, text: string, more = {}): Promise<any> {
    const id = await this.start(chat, text, more);
    const ended = (state: any) => state.turns.find((turn: any) => turn.id === id);
    return ended(await this.when(chat, ended));
  }

  /** What the scripted agent knows of itself. */
  async report(chat: string, more = {}): Promise<any> {
    return JSON.parse(said(await this.turn(chat, "report", more)));
  }

  /** The call that waits for permission. */
  async request(chat: string): Promise<any> {
    const waiting = (state: any) =>
      state.activeTurn?.responseParts.find(
        (part: any) => part.toolCall?.status === "pending-confirmation",
      );
    return waiting(await this.when(chat, waiting)).toolCall;
  }
}
