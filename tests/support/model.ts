// A scripted model on loopback, in the wire formats of Anthropic, OpenAI, Gemini and Ollama.

import { type IncomingMessage, type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { type Asked, type Said, WIRES, type Wire } from "./model-wire.ts";

export type { Asked, Provider } from "./model-wire.ts";

export const KEY = "sk-scripted-4f1c9a7e2b";

export interface Reply extends Partial<Said> {
  /** Refuses the request as that provider would. */
  error?: "rate_limit" | "context_full" | "bad_key";
  /** Sends the text, then holds the stream open until this settles or the client hangs up. */
  hold?: Promise<unknown>;
}

export type Line = Reply | ((asked: Asked) => Reply | Promise<Reply>);

export class ScriptedModel {
  /** Every request for an answer, oldest first. */
  readonly asked: Asked[] = [];
  /** Answers once the script has run out. Without it, such a request is refused. */
  otherwise?: Line;
  private readonly script: Line[] = [];
  private readonly server = createServer((request, response) => {
    this.answer(request, response).catch((error) => {
      if (!response.headersSent) response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { message: `scripted model: ${error}` } }));
    });
  });

  static async start(test?: TestContext): Promise<ScriptedModel> {
    const model = new ScriptedModel();
    await new Promise<void>((listening) => model.server.listen(0, "127.0.0.1", listening));
    test?.after(() => model.close());
    return model;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  /** Points every provider here, with a key that is no real one. */
  get env(): Record<string, string> {
    return {
      ANTHROPIC_API_KEY: KEY,
      OPENAI_API_KEY: KEY,
      GEMINI_API_KEY: KEY,
      ANTHROPIC_BASE_URL: this.url,
      OPENAI_BASE_URL: `${this.url}/v1`,
      GOOGLE_GEMINI_BASE_URL: this.url,
      OLLAMA_HOST: this.url,
      NO_PROXY: "127.0.0.1",
    };
  }

  /** Lines of the script that nobody has asked for yet. */
  get left(): number {
    return this.script.length;
  }

  /** Adds the answers to the next requests. */
  will(...lines: Line[]): this {
    this.script.push(...lines);
    return this;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const chunks: Buffer[] = [];
    for await (const chunk of request) chunks.push(chunk);
    const path = request.url ?? "";
    const json = (status: number, body: object, headers = {}) =>
      void response
        .writeHead(status, { "content-type": "application/json", ...headers })
        .end(JSON.stringify(body));
    if (/count_?tokens/i.test(path)) return json(200, { input_tokens: 1, totalTokens: 1 });
    const wire: Wire | undefined = WIRES.find((it) => it.path.test(path));
    if (!wire) return json(404, { error: { message: `nothing at ${path}` } });

    const asked = wire.read(JSON.parse(Buffer.concat(chunks).toString()), request);
    this.asked.push(asked);
    const isLetIn = asked.provider === "ollama" || asked.key === KEY;
    const line = isLetIn ? (this.script.shift() ?? this.otherwise) : { error: "bad_key" as const };
    if (!line) throw new Error("the script has run out");
    const reply: Reply = typeof line === "function" ? await line(asked) : line;
    if (reply.error) {
      const [status, body] = wire.refuse(reply.error, asked.key);
      return json(status, body, reply.error === "rate_limit" ? { "retry-after": "1" } : {});
    }

    const said = { text: reply.text ?? "", calls: reply.calls ?? [] };
    const serial = this.asked.length;
    if (!asked.streams) return json(200, wire.whole(said, serial));
    const { opening, closing } = wire.stream(said, serial);
    response.writeHead(200, { "content-type": wire.streamType });
    for (const frame of opening) response.write(frame);
    await reply.hold;
    for (const frame of closing) response.write(frame);
    response.end();
  }
}
