// A rehearsal plays seconds in milliseconds, so `Date` and `performance` must run ahead with it.
import { globals } from "./surface.ts";

const RealDate = Date;

/** What the wall clock read at the latest frame of a rehearsal. */
let atFrame: number | undefined;
let lead = 0;

export function advanceWallClock(milliseconds: number): void {
  if (atFrame === undefined) return;
  atFrame += milliseconds;
  // It goes on within a frame, or a loop that waits for it would never end.
  lead = atFrame - RealDate.now();
}

export function rehearseWallClock(): void {
  if (atFrame !== undefined) return;
  const origin = RealDate.now() - (globals.performance as { now(): number }).now();
  const now = (): number => Math.floor(RealDate.now() + lead);
  atFrame = now();
  globals.Date = new Proxy(RealDate, {
    construct: (real, given, derived) =>
      Reflect.construct(real, given.length > 0 ? given : [now()], derived),
    get: (real, name) => (name === "now" ? now : Reflect.get(real, name)),
  });
  Object.defineProperty(globals, "performance", {
    value: { timeOrigin: origin, now: () => now() - origin },
  });
}
