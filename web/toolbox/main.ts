// A tool's globals, and the functions with which the child runs it.

import { TextDecoder, TextEncoder, crypto, hash } from "./codecs.ts";
import { Headers, fetch } from "./fetch.ts";
import { bytesOf, fromBase64, host, textOf } from "./host.ts";
import { DOMParser, parseHtml } from "./html.ts";
import { ask, clearTimer, deliver, setInterval, setTimeout, tick, wellFormed } from "./loop.ts";
import { Picture } from "./picture.ts";
import { URL, URLSearchParams } from "./url.ts";

async function call(tool: unknown, given: unknown = {}): Promise<object> {
  const request = { call: { tool: String(tool), arguments: given } };
  const { answer, pictures } = await ask<{ answer: object; pictures: string[] }>(request);
  if (pictures.length === 0) return answer;
  return { ...answer, pictures: pictures.map((png) => Picture.decode(fromBase64(png))) };
}

function log(...values: unknown[]): void {
  const shown = (value: unknown): string => {
    try {
      return typeof value === "object" && !(value instanceof Error)
        ? JSON.stringify(value)
        : String(value);
    } catch {
      return "[object]";
    }
  };
  host.log(textOf(values.map(shown).join(" ")));
}

/** Pictures anywhere in the result travel beside it. */
function serialized(result: unknown): string {
  const pictures: Picture[] = [];
  const json = JSON.stringify(result, (key, value) => {
    if (value instanceof Picture) return `[picture ${pictures.push(value)}]`;
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return typeof value === "bigint" ? String(value) : wellFormed(key, value);
  });
  for (const { width, height, data } of pictures) {
    host.show(width, height, bytesOf(data), pictures.length);
  }
  return json ?? "null";
}

/** Calls `run`, or with no arguments reports the other exports. */
async function perform(
  loaded: Promise<void>,
  exported: Record<string, unknown>,
  given?: string,
): Promise<string> {
  await loaded;
  const { run, format, description, schema, grants } = exported;
  if (typeof run !== "function") throw "It exports no function `run`.";
  if (given == null) return serialized({ format, description, schema, grants });
  return serialized(await run(JSON.parse(given)));
}

Object.assign(globalThis, {
  deck: { call },
  console: { log, info: log, warn: log, error: log, debug: log },
  sleep: (milliseconds: number) => new Promise((done) => setTimeout(done, milliseconds)),
  setTimeout,
  setInterval,
  clearTimeout: clearTimer,
  clearInterval: clearTimer,
  fetch,
  Headers,
  URL,
  URLSearchParams,
  TextEncoder,
  TextDecoder,
  crypto,
  hash,
  parseHtml,
  DOMParser,
  Picture,
  // The child takes this away before a tool loads.
  driver: { perform, tick, deliver },
});
