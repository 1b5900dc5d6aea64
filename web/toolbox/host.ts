// What the child process offers (`crates/toolbox/src/child/natives.rs`). Tools never see it.

export interface Pixels {
  width: number;
  height: number;
  /** RGBA, top row first. */
  data: Uint8Array;
}

interface Host {
  send(json: string): void;
  log(line: string): void;
  /** Adds one of `count` pictures to the result. */
  show(width: number, height: number, rgba: Uint8Array, count: number): void;
  decodePicture(file: Uint8Array, maxSide: number): Pixels;
  encode(text: string): Uint8Array;
  decode(label: string, bytes: Uint8Array): string;
  digest(algorithm: string, bytes: Uint8Array): Uint8Array;
  random(length: number): Uint8Array;
  url(address: string, part: string, value: string): string;
  parseQuery(query: string): string;
  encodeQuery(text: string): string;
  html(operation: string, element: number, text: string): string;
}

/** Newer than the language that the rest is checked against. */
interface Engine {
  host?: Host;
  performance: { now(): number };
  Uint8Array: { fromBase64(text: string): Uint8Array };
}

const engine = globalThis as unknown as Engine;
export const host = engine.host as Host;
delete engine.host;

export const now = (): number => engine.performance.now();
export const fromBase64 = (text: string): Uint8Array => engine.Uint8Array.fromBase64(text);
export const toBase64 = (bytes: Uint8Array): string =>
  (bytes as unknown as { toBase64(): string }).toBase64();

/** Any value as text that Rust can hold, which half of a surrogate pair is not. */
export const textOf = (value: unknown): string =>
  (String(value) as unknown as { toWellFormed(): string }).toWellFormed();

/** Text becomes UTF-8. Binary data is viewed, not copied. */
export function bytesOf(data: unknown): Uint8Array {
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (!ArrayBuffer.isView(data)) return host.encode(textOf(data));
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}
