// What each provider's API takes and sends. Requests are held to the rules that the real ones keep.

/* eslint-disable @typescript-eslint/no-explicit-any -- JSON as it comes off the wire */

import assert from "node:assert/strict";
import type { IncomingMessage } from "node:http";

export type Provider = "anthropic" | "openai" | "gemini" | "ollama";

/** A request, whichever provider it was for. */
export interface Asked {
  provider: Provider;
  model: string;
  key: string;
  streams: boolean;
  system: string;
  /** The names of the tools on offer. */
  tools: string[];
  /** The texts of the user's messages. */
  prompts: string[];
  /** The texts of the tools' results. */
  results: string[];
  pictures: Buffer[];
  body: any;
}

export interface Said {
  text: string;
  calls: { name: string; arguments?: object }[];
}

type Fault = "rate_limit" | "context_full" | "bad_key";

export interface Wire {
  path: RegExp;
  streamType: string;
  read(body: any, request: IncomingMessage): Asked;
  /** The frames up to the end of the text, and the rest. */
  stream(said: Said, serial: number): { opening: string[]; closing: string[] };
  whole(said: Said, serial: number): object;
  refuse(fault: Fault, key: string): [number, object];
}

const pieces = (text: string): string[] => text.match(/[^]{1,12}/gu) ?? [];
const data = (json: object): string => `data: ${JSON.stringify(json)}\n\n`;
const decoded = (base64: string): Buffer => Buffer.from(base64.replace(/^.*,/, ""), "base64");
const blocks = (content: any): any[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
const textOf = (content: any): string =>
  blocks(content)
    .map((block) => block.text ?? "")
    .join("");
const ofType = (all: any[], type: string): any[] => all.filter((block) => block.type === type);
const ofRole = (body: any, ...roles: string[]): any[] =>
  body.messages.filter((message: any) => roles.includes(message.role));

function toolNames(names: string[]): string[] {
  assert.ok(names.length <= 128, "more than 128 tools");
  for (const name of names) assert.match(name, /^[\w.-]{1,64}$/);
  return names;
}

const toolUses = ({ calls }: Said, serial: number) =>
  calls.map(({ name, arguments: input = {} }, index) => {
    return { type: "tool_use", id: `toolu_${serial}_${index}`, name, input };
  });

const anthropic: Wire = {
  path: /^\/v1\/messages(\?|$)/,
  streamType: "text/event-stream",
  read(body, { headers }) {
    assert.ok(headers["anthropic-version"] && body.max_tokens > 0, "a required field is missing");
    body.messages.forEach((message: any, index: number) => {
      const own = blocks(message.content);
      assert.ok(own.length > 0 && own.every((block) => block.text !== ""), "empty content");
      const answered = ofType(blocks(body.messages[index + 1]?.content), "tool_result");
      assert.deepEqual(
        answered.map((block) => block.tool_use_id),
        ofType(own, "tool_use").map((block) => block.id),
      );
    });
    const sent = ofRole(body, "user").flatMap((message) => blocks(message.content));
    return {
      provider: "anthropic",
      model: body.model,
      key: String(headers["x-api-key"]),
      streams: body.stream === true,
      system: textOf(body.system),
      tools: toolNames((body.tools ?? []).map((tool: any) => tool.name)),
      prompts: ofType(sent, "text").map((block) => block.text),
      results: ofType(sent, "tool_result").map((block) => textOf(block.content)),
      pictures: ofType(sent, "image").map((block) => decoded(block.source.data)),
      body,
    };
  },
  whole: (said, serial) => ({
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model: "scripted",
    content: [...(said.text ? blocks(said.text) : []), ...toolUses(said, serial)],
    stop_reason: said.calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    usage: { input_tokens: 10, output_tokens: 10 },
  }),
  stream(said, serial) {
    const event = (type: string, fields = {}) => `event: ${type}\n${data({ type, ...fields })}`;
    const block = (index: number, content_block: object, deltas: object[]) => [
      event("content_block_start", { index, content_block }),
      ...deltas.map((delta) => event("content_block_delta", { index, delta })),
      event("content_block_stop", { index }),
    ];
    const whole: any = this.whole(said, serial);
    const texts = pieces(said.text).map((text) => ({ type: "text_delta", text }));
    const calls = toolUses(said, serial).flatMap((use, index) => {
      const parts = pieces(JSON.stringify(use.input));
      const deltas = parts.map((partial_json) => ({ type: "input_json_delta", partial_json }));
      return block(index + (said.text ? 1 : 0), { ...use, input: {} }, deltas);
    });
    const delta = { stop_reason: whole.stop_reason, stop_sequence: null };
    return {
      opening: [
        event("message_start", { message: { ...whole, content: [], stop_reason: null } }),
        event("ping"),
        ...(said.text ? block(0, { type: "text", text: "" }, texts) : []),
      ],
      closing: [
        ...calls,
        event("message_delta", { delta, usage: { output_tokens: 10 } }),
        event("message_stop"),
      ],
    };
  },
  refuse(fault) {
    const [status, type, message] = {
      rate_limit: [429, "rate_limit_error", "This request would exceed your rate limit."] as const,
      context_full: [400, "invalid_request_error", "prompt is too long: 9 > 8 maximum"] as const,
      bad_key: [401, "authentication_error", "invalid x-api-key"] as const,
    }[fault];
    return [status, { type: "error", error: { type, message } }];
  },
};

/** What OpenAI's and Ollama's requests have in common. */
const chatRequest = (body: any) => ({
  model: body.model,
  system: ofRole(body, "system", "developer")
    .map((message) => textOf(message.content))
    .join("\n"),
  tools: toolNames((body.tools ?? []).map((tool: any) => tool.function.name)),
  prompts: ofRole(body, "user").map((message) => textOf(message.content)),
  results: ofRole(body, "tool").map((message) => textOf(message.content)),
  body,
});

const functionCalls = ({ calls }: Said, serial: number) =>
  calls.map(({ name, arguments: given = {} }, index) => ({
    id: `call_${serial}_${index}`,
    type: "function",
    function: { name, arguments: JSON.stringify(given) },
  }));

const finishReason = (said: Said): string => (said.calls.length > 0 ? "tool_calls" : "stop");

const openai: Wire = {
  path: /^\/v1\/chat\/completions$/,
  streamType: "text/event-stream",
  read(body, { headers }) {
    body.messages.forEach((message: any, index: number) =>
      message.tool_calls?.forEach((call: any, offset: number) =>
        assert.equal(body.messages[index + 1 + offset]?.tool_call_id, call.id),
      ),
    );
    const sent = ofRole(body, "user").flatMap((message) => blocks(message.content));
    return {
      ...chatRequest(body),
      provider: "openai",
      key: String(headers.authorization).replace("Bearer ", ""),
      streams: body.stream === true,
      pictures: ofType(sent, "image_url").map((block) => decoded(block.image_url.url)),
    };
  },
  whole(said, serial) {
    const tool_calls = said.calls.length > 0 ? functionCalls(said, serial) : undefined;
    const message = { role: "assistant", content: said.text, tool_calls };
    const choices = [{ index: 0, message, finish_reason: finishReason(said) }];
    return { id: `chatcmpl-${serial}`, object: "chat.completion", model: "scripted", choices };
  },
  stream(said, serial) {
    const head = { id: `chatcmpl-${serial}`, object: "chat.completion.chunk", model: "scripted" };
    const chunk = (delta: object, finish_reason: string | null = null) =>
      data({ ...head, created: 0, choices: [{ index: 0, delta, finish_reason }] });
    const calls = functionCalls(said, serial).flatMap((call, index) => [
      chunk({ tool_calls: [{ index, ...call, function: { ...call.function, arguments: "" } }] }),
      ...pieces(call.function.arguments).map((piece) =>
        chunk({ tool_calls: [{ index, function: { arguments: piece } }] }),
      ),
    ]);
    return {
      opening: [
        chunk({ role: "assistant", content: "" }),
        ...pieces(said.text).map((content) => chunk({ content })),
      ],
      closing: [...calls, chunk({}, finishReason(said)), "data: [DONE]\n\n"],
    };
  },
  refuse(fault, key) {
    const [status, code, message] = {
      rate_limit: [429, "rate_limit_exceeded", "Rate limit reached."] as const,
      context_full: [400, "context_length_exceeded", "Your messages are too long."] as const,
      bad_key: [401, "invalid_api_key", `Incorrect API key provided: ${key}.`] as const,
    }[fault];
    return [status, { error: { message, type: "invalid_request_error", param: null, code } }];
  },
};

const candidate = (parts: object[], finishReason?: string) => ({
  candidates: [{ index: 0, content: { role: "model", parts }, finishReason }],
  usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 10, totalTokenCount: 20 },
  modelVersion: "scripted",
});

const callParts = ({ calls }: Said): object[] =>
  calls.map(({ name, arguments: args = {} }, index) => ({
    functionCall: { name, args },
    thoughtSignature: index === 0 ? "c2lnbmVk" : undefined,
  }));

const gemini: Wire = {
  path: /^\/v1\w*\/models\/[^:]+:(streamG|g)enerateContent/,
  streamType: "text/event-stream",
  read(body, { headers, url = "" }) {
    const parts = body.contents.flatMap((it: any) => (it.role === "model" ? [] : it.parts));
    const each = (...names: string[]): any[] =>
      parts.flatMap((part: any) => names.flatMap((name) => part[name] ?? []));
    const declared = (body.tools ?? []).flatMap(
      (it: any) => it.functionDeclarations ?? it.function_declarations ?? [],
    );
    return {
      provider: "gemini",
      model: /models\/([^:]+)/.exec(url)![1]!,
      key: String(headers["x-goog-api-key"]),
      streams: url.includes("stream"),
      system: textOf(body.systemInstruction?.parts),
      tools: toolNames(declared.map((tool: any) => tool.name)),
      prompts: each("text"),
      results: each("functionResponse").map(({ response }) => {
        const result = response.content ?? response.output ?? response;
        return typeof result === "string" ? result : JSON.stringify(result);
      }),
      pictures: each("inlineData", "inline_data").map((inline) => decoded(inline.data)),
      body,
    };
  },
  whole: (said) => candidate([{ text: said.text }, ...callParts(said)], "STOP"),
  stream: (said) => ({
    opening: pieces(said.text).map((text) => data(candidate([{ text }]))),
    closing: [data(candidate(said.calls.length > 0 ? callParts(said) : [{ text: "" }], "STOP"))],
  }),
  refuse(fault) {
    const tooLong = "The input token count exceeds the maximum number of tokens allowed.";
    const [code, status, message] = {
      rate_limit: [429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."] as const,
      context_full: [400, "INVALID_ARGUMENT", tooLong] as const,
      bad_key: [400, "INVALID_ARGUMENT", "API key not valid."] as const,
    }[fault];
    const details = fault === "bad_key" ? [{ reason: "API_KEY_INVALID" }] : [];
    return [code, { error: { code, message, status, details } }];
  },
};

const ollamaLine = ({ text, calls }: Said, done: boolean) => {
  const tool_calls = calls.map((call) => ({ function: { arguments: {}, ...call } }));
  const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls }) };
  return { model: "scripted", message, done, ...(done && { done_reason: "stop" }) };
};

const ollama: Wire = {
  path: /^\/api\/chat$/,
  streamType: "application/x-ndjson",
  read: (body) => ({
    ...chatRequest(body),
    provider: "ollama",
    key: "",
    streams: body.stream !== false,
    pictures: body.messages.flatMap((message: any) => message.images ?? []).map(decoded),
  }),
  whole: (said) => ollamaLine(said, true),
  stream({ text, calls }) {
    const line = (said: Said, done = false) => `${JSON.stringify(ollamaLine(said, done))}\n`;
    return {
      opening: pieces(text).map((piece) => line({ text: piece, calls: [] })),
      closing: [line({ text: "", calls }), line({ text: "", calls: [] }, true)],
    };
  },
  refuse: (fault) =>
    fault === "context_full"
      ? [400, { error: "the input length exceeds the context length" }]
      : [503, { error: "server busy, please try again" }],
};

export const WIRES = [anthropic, openai, gemini, ollama];
