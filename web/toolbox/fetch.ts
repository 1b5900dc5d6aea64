// `fetch`. The deck makes the request, and decides whether it may be made.

import { bytesOf, fromBase64, host, toBase64 } from "./host.ts";
import { ask } from "./loop.ts";
import { PairList, type Pairs, URLSearchParams } from "./url.ts";

export class Headers extends PairList {
  constructor(given: Pairs = {}) {
    super(given);
  }

  protected override keyOf(name: unknown): string {
    return super.keyOf(name).toLowerCase();
  }

  override get(name: string): string | null {
    const values = this.getAll(name);
    return values.length > 0 ? values.join(", ") : null;
  }
}

interface Options {
  method?: string;
  headers?: Pairs;
  body?: unknown;
  redirect?: "follow" | "manual";
}

interface Fetched {
  url: string;
  status: number;
  statusText: string;
  redirected: boolean;
  headers: [string, string][];
  body: string;
}

export async function fetch(address: unknown, options: Options = {}): Promise<object> {
  const sent = new Headers(options.headers);
  if (options.body instanceof URLSearchParams && !sent.has("content-type")) {
    sent.set("content-type", "application/x-www-form-urlencoded");
  }
  const request = {
    url: String(address),
    method: String(options.method ?? "GET").toUpperCase(),
    headers: [...sent],
    body: options.body == null ? null : toBase64(bytesOf(options.body)),
    follows_redirects: options.redirect !== "manual",
  };
  const { body, ...head } = await ask<Fetched>({ fetch: request });
  const headers = new Headers(head.headers);
  const charset = /charset="?([\w-]+)/i.exec(headers.get("content-type") ?? "")?.[1] ?? "utf-8";
  const text = async (): Promise<string> => host.decode(charset, fromBase64(body));
  return {
    ...head,
    ok: head.status >= 200 && head.status < 300,
    headers,
    text,
    json: async (): Promise<unknown> => JSON.parse(await text()),
    bytes: async (): Promise<Uint8Array> => fromBase64(body),
    arrayBuffer: async (): Promise<ArrayBufferLike> => fromBase64(body).buffer,
  };
}
