// Timers, and requests to the deck. The child calls `tick` and `deliver` until the run has ended.

import { host, now, textOf } from "./host.ts";

/** As `MAX_OPEN_REQUESTS` in the deck. */
const MAX_OPEN_REQUESTS = 8;

interface Refused {
  error: string;
  say: string;
  hint: string;
}

/** The deck said no. */
export class Refusal extends Error {
  override name = "Refusal";
  readonly code: string;

  constructor(readonly answer: Refused) {
    super(`${answer.say} ${answer.hint}`);
    this.code = answer.error;
  }
}

interface Timer {
  due: number;
  every?: number;
  fire(): void;
}

type Answer = { value: unknown; error?: Refused };
type Callback = (...rest: unknown[]) => void;

const timers = new Map<number, Timer>();
const waiting = new Map<number, (answer: Answer) => void>();
const unsent: string[] = [];
let lastId = 0;

export const wellFormed = (_: string, value: unknown): unknown =>
  typeof value === "string" ? textOf(value) : value;

export async function ask<T>(request: object): Promise<T> {
  // Taken now, since afterwards the tool's own lines are no longer on the stack.
  const { stack } = new Error();
  const id = ++lastId;
  const line = JSON.stringify({ request: { id, request } }, wellFormed);
  const answered = new Promise<Answer>((resolve) => waiting.set(id, resolve));
  if (waiting.size > MAX_OPEN_REQUESTS) unsent.push(line);
  else host.send(line);
  const { value, error } = await answered;
  if (error) throw Object.assign(new Refusal(error), { stack });
  return value as T;
}

export function deliver(id: number, json: string): void {
  waiting.get(id)?.(JSON.parse(json));
  waiting.delete(id);
  const next = unsent.shift();
  if (next) host.send(next);
}

const scheduler =
  (repeats: boolean) =>
  (callback: Callback, delay: unknown = 0, ...rest: unknown[]): number => {
    const wait = Math.max(Number(delay) || 0, repeats ? 1 : 0);
    const fire = (): void => callback(...rest);
    timers.set(++lastId, { due: now() + wait, every: repeats ? wait : undefined, fire });
    return lastId;
  };

export const setTimeout = scheduler(false);
export const setInterval = scheduler(true);
export const clearTimer = (id: number): void => void timers.delete(id);

/** Fires the next timer if it is due. Returns how many milliseconds there is nothing to do. */
export function tick(): number {
  let next: [number, Timer] | undefined;
  for (const entry of timers) if (!next || entry[1].due < next[1].due) next = entry;
  if (!next && waiting.size === 0) throw new Error("run waits for a promise that never settles");
  if (!next) return Infinity;
  const [id, timer] = next;
  const wait = timer.due - now();
  if (wait > 0) return wait;
  if (timer.every === undefined) timers.delete(id);
  else timer.due = Math.max(timer.due + timer.every, now());
  timer.fire();
  return 0;
}
