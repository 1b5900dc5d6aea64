// Made-up sound, video and OSC packets, and a way to read numbers out of a sketch.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Deck, until } from "./deck.ts";
import { accepted, colour } from "./hydra.ts";

/** A 16-bit WAV. `sample` gets the time in seconds and the channel. */
export function wav(
  rate: number,
  channels: number,
  seconds: number,
  sample: (time: number, channel: number) => number,
): Buffer {
  const samples = Int16Array.from({ length: rate * seconds * channels }, (_, index) =>
    Math.round(32767 * sample(Math.floor(index / channels) / rate, index % channels)),
  );
  const header = Buffer.from(`RIFF....WAVEfmt ${".".repeat(20)}data....`);
  const words = { 4: 36 + samples.byteLength, 16: 16, 20: 1 + (channels << 16), 24: rate };
  Object.assign(words, { 28: rate * channels * 2, 32: channels * 2 + (16 << 16) });
  Object.assign(words, { 40: samples.byteLength });
  for (const [at, word] of Object.entries(words)) header.writeUInt32LE(word, Number(at));
  return Buffer.concat([header, Buffer.from(samples.buffer)]);
}

export const tone = (hertz: number) => (time: number) => 0.5 * Math.sin(2 * Math.PI * hertz * time);

export const GREY_STEP = 8;

/** A video whose top half shows each frame's number as a grey, over a red bottom half. */
export function countingVideo(path: string, frames: number, rate: string, codec: string[]): void {
  const half = 64 * 16 * 3;
  const frame = (_: unknown, index: number): Buffer =>
    Buffer.concat([Buffer.alloc(half, index * GREY_STEP), Buffer.alloc(half, "ff0000", "hex")]);
  const source = `-loglevel error -f rawvideo -pix_fmt rgb24 -s 64x32 -r ${rate} -i -`.split(" ");
  execFileSync("ffmpeg", [...source, ...codec, `file:${path}`], {
    input: Buffer.concat(Array.from({ length: frames }, frame)),
  });
}

/** Each frame of a render as RGBA. */
export async function renderFrames(
  deck: Deck,
  code: string,
  [width, height]: number[],
  options: string[],
  env = {},
): Promise<Buffer[]> {
  writeFileSync(join(deck.folder, "sketch.js"), code);
  const command = ["render", "sketch.js", "--size", `${width}x${height}`, "-o", "-", ...options];
  const { code: exit, bytes, stderr } = await deck.cli(command, { env });
  assert.equal(exit, 0, stderr);
  const length = width * height * 4;
  const frame = (_: unknown, index: number) => bytes.subarray(index * length, (index + 1) * length);
  return Array.from({ length: bytes.length / length }, frame);
}

/** Inputs reach the picture with the next frame, and a look may be answered with the last. */
export async function turns(deck: Deck, wanted: string): Promise<void> {
  let seen = "";
  await until(async () => (seen = await colour(deck)) === wanted, 15_000).catch(() => {});
  assert.equal(seen, wanted);
}

export async function shrink(deck: Deck): Promise<Deck> {
  await accepted(deck.call("hydra_transport", { width: 32, height: 16 }));
  return deck;
}

function oscText(text: string): Buffer {
  const bytes = Buffer.from(text);
  return Buffer.concat([bytes, Buffer.alloc(4 - (bytes.length % 4))]);
}

export function oscMessage(address: string, ...values: (number | string)[]): Buffer {
  const types = values.map((value) => (typeof value === "string" ? "s" : "f")).join("");
  const encode = (value: number | string): Buffer =>
    typeof value === "string"
      ? oscText(value)
      : Buffer.from(Float32Array.of(value).buffer).swap32();
  return Buffer.concat([oscText(address), oscText(`,${types}`), ...values.map(encode)]);
}

export function oscBundle(...packets: Buffer[]): Buffer {
  const sized = (packet: Buffer) => [
    Buffer.from(Int32Array.of(packet.length).buffer).swap32(),
    packet,
  ];
  return Buffer.concat([oscText("#bundle"), Buffer.alloc(8), ...packets.flatMap(sized)]);
}
