// What both sides of the benchmark do, and on what.

import type { Sketch } from "../tests/support/gallery.ts";

export const SIZE = { width: 1280, height: 720 };
export const LOOK_WIDTH = 640;
export const WARM_UP_FRAMES = 4;
export const TIMED_FRAMES = 30;
export const LOOKS = 3;
/** An agent thinks between calls, and meanwhile the processor's caches go cold. */
export const PAUSE_MS = 150;

export const NO_SHADER_CACHE = { MESA_SHADER_CACHE_DISABLE: "true", __GL_SHADER_DISK_CACHE: "0" };

/** Played first and never timed, so that neither side's first sketch pays for starting up. */
export const WARM_UP = "gradient(0.3).hue(0.1).out()";

/** Milliseconds, but megabytes for `memory`. */
export type Samples = Record<
  "frame" | "newCode" | "numbers" | "dryRun" | "look" | "coldStart" | "memory",
  number[]
>;

export function noSamples(): Samples {
  return { frame: [], newCode: [], numbers: [], dryRun: [], look: [], coldStart: [], memory: [] };
}

export function coldStartSketches(sketches: Sketch[]): Sketch[] {
  return sketches.filter((_, index) => index % 6 === 0);
}

/** The sketch with the first plain number of each source a little larger. */
export function withOtherNumbers(code: string): string {
  const firstNumber = /\b(osc|noise|voronoi|shape|gradient|solid)\(\s*(\d*\.?\d+)(?=\s*[,)])/g;
  return code.replace(firstNumber, (_, name, number) => `${name}(${Number(number) + 0.125}`);
}
