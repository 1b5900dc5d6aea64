// Tells an app whose loop has stopped from one that renders on demand, and is at rest.

import { now } from "./natives.ts";

/** An app that draws for this long with nothing to prompt it has a loop. */
const PROOF_MS = 5000;
const LONGEST_GAP_MS = 1000;
const STOPPED_MS = 2000;
const PROMPTS = "pointerdown pointermove pointerup wheel keydown keyup scroll resize".split(" ");

let promptedAt = 0;
let shownAt = 0;

/** An app that renders on demand has a reason to draw. */
export function notePrompt(): void {
  promptedAt = now();
}

export function listenForPrompts(): void {
  for (const type of PROMPTS) addEventListener(type, notePrompt, { capture: true, passive: true });
  document.addEventListener("visibilitychange", () => (shownAt = now()));
}

export class Loop {
  /** When the frames began to follow one another. */
  private since = 0;
  private last = -Infinity;
  private isProved = false;

  noteFrame(): void {
    const time = now();
    if (time - this.last > LONGEST_GAP_MS) [this.since, this.isProved] = [time, false];
    this.isProved ||= time - Math.max(this.since, promptedAt) > PROOF_MS;
    this.last = time;
  }

  get hasStopped(): boolean {
    return this.isProved && !document.hidden && now() - Math.max(this.last, shownAt) > STOPPED_MS;
  }
}
