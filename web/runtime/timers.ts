// Timers on the runtime's own clock, so that they stop with their block and render exactly.
import { callBack } from "./exceptions.ts";
import { describe, Refusal } from "./problems.ts";
import { current, type Run } from "./runs.ts";
import { globals } from "./surface.ts";
import { advanceWallClock } from "./wall-clock.ts";

interface Timer {
  run: Run;
  due: number;
  every?: number;
  callback: () => unknown;
}

const MAX_TIMERS = 10_000;
const FRAME_MS = 1;

const timers = new Map<number, Timer>();
let lastId = 0;

/** Milliseconds since boot. Unlike Hydra's `time`, `speed` does not affect it. */
export let now = 0;

export function advanceTimers(milliseconds: number): void {
  now += milliseconds;
  advanceWallClock(milliseconds);
}

function add(callback: unknown, delay: unknown, args: unknown[], repeats: boolean): number {
  if (typeof callback !== "function") {
    const message = `a timer needs a function, and got ${describe(callback)}`;
    throw new Refusal({ kind: "argument", message, hint: "Wrap the code: () => { … }" });
  }
  if (timers.size >= MAX_TIMERS) {
    throw new Refusal({ kind: "memory", message: `more than ${MAX_TIMERS} timers are waiting` });
  }
  // Never zero, so a timer that sets a timer waits for the next frame.
  const wait = Math.max(FRAME_MS, Number(delay) || 0);
  const timer = {
    run: current,
    due: now + wait,
    every: repeats ? wait : undefined,
    callback: () => callback(...args),
  };
  if (!current.ended) timers.set(++lastId, timer);
  return lastId;
}

export function installTimers(): void {
  const clear = (id: number): void => void timers.delete(id);
  Object.assign(globals, {
    setTimeout: (callback: unknown, delay: unknown, ...args: unknown[]) =>
      add(callback, delay, args, false),
    setInterval: (callback: unknown, delay: unknown, ...args: unknown[]) =>
      add(callback, delay, args, true),
    requestAnimationFrame: (callback: unknown) => add(callback, FRAME_MS, [now], false),
    clearTimeout: clear,
    clearInterval: clear,
    cancelAnimationFrame: clear,
  });
}

export function stopTimers(of: (run: Run) => boolean): void {
  for (const [id, timer] of timers) if (of(timer.run)) timers.delete(id);
}

/** When the first timer is due, of one run or of all. */
export function nextDue(run?: Run): number {
  let first = Infinity;
  for (const timer of timers.values())
    if (!run || timer.run === run) first = Math.min(first, timer.due);
  return first;
}

/** The ids of the timers due by `until`, earliest first. */
export function dueTimers(until = now): number[] {
  const due = [...timers].filter(([, timer]) => timer.due <= until);
  return due.sort(([, a], [, b]) => a.due - b.due).map(([id]) => id);
}

export function fireTimer(id: number): void {
  const timer = timers.get(id);
  if (!timer) return;
  // An interval keeps its beat, and skips the beats that it missed.
  if (timer.every)
    timer.due += timer.every * Math.max(1, Math.floor((now - timer.due) / timer.every) + 1);
  else timers.delete(id);
  callBack(timer.run, timer.callback);
}
