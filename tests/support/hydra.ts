// Short ways to say what a tool answered and what the picture shows.

import assert from "node:assert/strict";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { PNG } from "pngjs";
import { type Answer, Deck } from "./deck.ts";

export const OPERATOR = { operator: true };
export const RED = "solid(1, 0, 0).out()";
export const GREEN = "solid(0, 1, 0).out()";
export const BLUE = "solid(0, 0, 1).out()";

const shown = (answer: Answer) => JSON.stringify({ ...answer, pictures: answer.pictures.length });

export async function accepted(call: Promise<Answer>): Promise<Answer> {
  const answer = await call;
  assert.ok(answer.ok, shown(answer));
  return answer;
}

export async function refused(error: string, call: Promise<Answer>): Promise<Answer> {
  const answer = await call;
  assert.equal(answer.error, error, shown(answer));
  assert.ok(!answer.ok && answer.say && answer.hint, shown(answer));
  return answer;
}

/** A running deck whose picture is quick to draw. */
export async function smallDeck(test: TestContext): Promise<Deck> {
  const deck = await Deck.start(test);
  await accepted(deck.call("hydra_transport", { width: 160, height: 90 }));
  return deck;
}

export function write(deck: Deck, name: string, code: string, as = {}): Promise<Answer> {
  return accepted(deck.call("hydra_block", { name, code }, as));
}

/** The colour at a fraction of the way across and down, as `rrggbb`. */
export function colourOf(answer: Answer, x = 0.5, y = 0.5): string {
  assert.equal(answer.pictures.length, 1, shown(answer));
  const { width, height, data } = PNG.sync.read(answer.pictures[0]);
  const at = 4 * (Math.floor(y * height) * width + Math.floor(x * width));
  return data.subarray(at, at + 3).toString("hex");
}

export async function colour(deck: Deck, look = {}): Promise<string> {
  return colourOf(await accepted(deck.call("hydra_look", { max_width: 32, ...look })));
}

/** Each block's code, or another of its fields, by name. */
export async function blocks(deck: Deck, field = "code"): Promise<Record<string, string>> {
  const document = await accepted(deck.call("hydra_document"));
  return Object.fromEntries(document.blocks.map((it: Answer) => [it.name, it[field]]));
}

export function solidPng(rrggbb: string): Buffer {
  const png = new PNG({ width: 8, height: 4 });
  png.data.fill(Buffer.from(`${rrggbb}ff`, "hex"));
  return PNG.sync.write(png);
}

/** A loopback server that lasts as long as the test. Returns its address. */
export async function serve(test: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  test.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
