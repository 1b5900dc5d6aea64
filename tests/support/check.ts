// The dry run's verdict on a piece of code, through a running deck.

import assert from "node:assert/strict";
import type { Deck } from "./deck.ts";

export interface Expected {
  kind?: string;
  /** `line:column`. */
  at?: string;
  nearest?: string;
  /** Tested against the message and the hint together. */
  says?: RegExp;
}

function assertIs(
  problem: Record<string, unknown> | undefined,
  expected: Expected,
  whole: string,
): void {
  assert.ok(problem, whole);
  const { says = /./, ...fields } = expected;
  const seen = {
    kind: problem.kind,
    at: `${problem.line}:${problem.column}`,
    nearest: problem.nearest,
  };
  assert.deepEqual(seen, { ...seen, ...fields }, whole);
  assert.match(`${problem.message} ${problem.hint}`, says, whole);
}

async function check(deck: Deck, code: string) {
  const answer = await deck.call("hydra_check", { code });
  return { answer, whole: `${code}\n${JSON.stringify(answer, null, 1)}` };
}

export async function assertRefused(deck: Deck, code: string, expected: Expected): Promise<void> {
  const { answer, whole } = await check(deck, code);
  assertIs(answer.errors?.[0], expected, whole);
}

export async function assertWarns(deck: Deck, code: string, expected: Expected): Promise<void> {
  const { answer, whole } = await check(deck, code);
  assert.ok(answer.ok && answer.warnings.length === 1, whole);
  assertIs(answer.warnings[0], expected, whole);
}

export async function assertPlays(deck: Deck, code: string): Promise<void> {
  const { answer, whole } = await check(deck, code);
  assert.ok(answer.ok && answer.warnings.length === 0, whole);
}
