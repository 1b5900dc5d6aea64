// A deck with a toolbox, and web servers for its tools to fetch from.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { type RequestListener, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import { type Answer, Deck } from "./deck.ts";

/** Blanks whatever keys the developer has set. */
const NO_KEYS = {
  ANTHROPIC_API_KEY: "",
  OPENAI_API_KEY: "",
  GEMINI_API_KEY: "",
  GOOGLE_API_KEY: "",
};

export class Box extends Deck {
  readonly tools = join(this.home, "tools");

  /** Starts nothing. `config` becomes config.json. */
  constructor(test?: TestContext, config: object = {}, env: Record<string, string> = {}) {
    super(test, { ...NO_KEYS, ...env });
    mkdirSync(this.tools, { recursive: true });
    writeFileSync(join(this.home, "config.json"), JSON.stringify(config));
  }

  static async open(...given: ConstructorParameters<typeof Box>): Promise<Box> {
    const box = new Box(...given);
    await box.start();
    return box;
  }

  async create(name: string, code: string): Promise<Answer> {
    const created = await this.call("create_tool", { name, description: `Does ${name}.`, code });
    assert.ok(created.ok, created.say);
    return created;
  }

  /** Runs `body` as the inside of a tool's async `run`. */
  async attempt(body: string, grants: object = {}, options = {}): Promise<Answer> {
    await this.create("attempt", module(body, grants));
    return this.call("attempt", {}, options);
  }

  write(file: string, content: string | Buffer): void {
    writeFileSync(join(this.tools, file), content);
  }

  read(file: string): string {
    return readFileSync(join(this.tools, file), "utf8");
  }
}

export function module(body: string, grants: object = {}): string {
  return `export const grants = ${JSON.stringify(grants)};
export async function run(args) {
${body}
}`;
}

export interface Site {
  /** `127.0.0.1:PORT` */
  host: string;
  port: number;
  url: string;
  /** `METHOD /path` for each request. */
  seen: string[];
}

export async function site(test: TestContext, answer: RequestListener): Promise<Site> {
  const seen: string[] = [];
  const server = createServer((request, response) => {
    seen.push(`${request.method} ${request.url}`);
    answer(request, response);
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  test.after(() => {
    server.close();
    server.closeAllConnections();
  });
  const { port } = server.address() as AddressInfo;
  return { host: `127.0.0.1:${port}`, port, url: `http://127.0.0.1:${port}`, seen };
}

/** A starter tool's source, pointed at a test's server in place of the real site. */
export function pointedAt(source: string, { host, url }: Site): string {
  return source
    .replace(/hosts: \[.*?\]/, `hosts: ["${host}"]`)
    .replace(/(?<=["`])https:\/\/[^/"`]*\.(com|org)/, url);
}

/** Made-up stories, in the markup of Hacker News. */
export const FRONT_PAGE = `<table>${["Feedback &amp; you", "Shaders by hand", "Hiring", "Fourth"]
  .map(
    (title, index) => `<tr class="athing submission" id="${index}"><td class="title">
      <span class="titleline"><a href="item?id=${index}">${title}</a><span><a href="from">x</a></span></span>
      </td></tr><tr><td class="subtext">${index === 2 ? "" : `<span class="score">${159 - index} points</span>`}</td></tr>`,
  )
  .join("")}</table>`;
