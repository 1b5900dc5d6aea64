// Text codecs, hashes and random bytes.

import { bytesOf, host, textOf } from "./host.ts";

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text: unknown = ""): Uint8Array {
    return host.encode(textOf(text));
  }
}

export class TextDecoder {
  constructor(readonly encoding = "utf-8") {}

  decode(bytes: unknown = ""): string {
    return host.decode(this.encoding, bytesOf(bytes));
  }
}

const hex = (bytes: Uint8Array): string =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export const hash = (algorithm: string, data: unknown): string =>
  hex(host.digest(algorithm, bytesOf(data)));

export const crypto = {
  subtle: {
    digest: async (algorithm: string | { name: string }, data: unknown): Promise<ArrayBufferLike> =>
      host.digest(typeof algorithm === "string" ? algorithm : algorithm.name, bytesOf(data)).buffer,
  },
  getRandomValues<T extends ArrayBufferView>(array: T): T {
    bytesOf(array).set(host.random(array.byteLength));
    return array;
  },
  randomUUID(): string {
    const bytes = host.random(16);
    bytes[6] = 0x40 | (bytes[6]! & 0x0f);
    bytes[8] = 0x80 | (bytes[8]! & 0x3f);
    return hex(bytes).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
