// Keeps a tab's `time` on the deck's clock.
import type { Clock } from "./protocol.ts";

/** A smaller error is taken out bit by bit, so that motion stays smooth. */
const JUMP_SECONDS = 0.05;
const PULL = 0.2;
/** An older reading is from a deck that has gone. */
const STALE_MS = 2000;

/**
 * How much to add to `time`, which is what a tab is about to draw. A tab whose own code may set
 * the speed follows only while that is the deck's speed too.
 */
export function correction(
  clock: Clock | undefined,
  time: number,
  speed: number,
  hasOwnCode: boolean,
): number {
  const age = Date.now() - (clock?.at ?? 0);
  if (!clock || age > STALE_MS || ((hasOwnCode || clock.isPartial) && speed !== clock.speed))
    return 0;
  const error = clock.time + (clock.speed * age) / 1000 - time;
  return Math.abs(error) > JUMP_SECONDS * Math.abs(speed) ? error : error * PULL;
}
