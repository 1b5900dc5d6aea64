// Drives the runtime: its changes, its frames and its dry run.
import { warnOfUnsentChains } from "../../runtime/outputs.ts";
import { found } from "../../runtime/problems.ts";
import { apply, type Change } from "../../runtime/program.ts";
import type { Block } from "../../runtime/runs.ts";
import { blockFacts, skip, tick } from "../../runtime/stage.ts";
import { globals } from "../../runtime/surface.ts";
import { advanceTimers, dueTimers, fireTimer, nextDue, now } from "../../runtime/timers.ts";
import { nextTask, sleep } from "../natives.ts";
import type { Report } from "../protocol.ts";
import { clearLeftovers } from "./page.ts";

export const FRAME_MS = 1000 / 60;
/** After a pause, `update` must not be told that one frame took minutes. */
const LONGEST_FRAME_MS = 250;
const POLL_MS = 4;

export function fireTimers(until = now): void {
  dueTimers(until).forEach(fireTimer);
}

/** `force` draws the frame even when the sketch's `fps` would skip it. */
export function drawFrame(milliseconds: number, force: boolean): void {
  const ticked = Math.min(milliseconds, LONGEST_FRAME_MS);
  skip(milliseconds - ticked);
  advanceTimers(ticked);
  fireTimers();
  tick(ticked, force);
}

/** False if the change needs a clean Hydra. With `hurry`, timers that hold it up fire at once. */
export async function carryOut(change: Change, hurry: boolean): Promise<boolean> {
  for (const pause of apply(change)) {
    if (pause === "unclean") return false;
    if (hurry && pause !== "more") {
      advanceTimers(pause === "timer" ? nextDue() - now : POLL_MS);
      fireTimers();
    }
    await (pause === "more" || (hurry && pause === "timer") ? nextTask() : sleep(POLL_MS));
  }
  clearLeftovers();
  return true;
}

/** p5 skips a frame that comes too soon by the real clock. A timer could take a minute in a hidden tab. */
export async function realFrame(): Promise<void> {
  const until = performance.now() + (globals.p5 ? FRAME_MS : 0);
  do await nextTask();
  while (performance.now() < until);
}

/** Hands over what has been found since the last call. */
export function takeReport(): Report {
  const report = { ...found, blocks: blockFacts() };
  Object.assign(found, { errors: [], warnings: [], console: [] });
  return report;
}

export async function dryRun(program: Block[], written: string[]): Promise<Report> {
  await carryOut({ program, written, fadeSeconds: 0, dryRun: true }, true);
  for (const until of [0, 0, Number.MAX_VALUE]) {
    fireTimers(until);
    await realFrame();
    drawFrame(FRAME_MS, true);
  }
  await nextTask();
  warnOfUnsentChains();
  const report = takeReport();
  return { ...report, warnings: report.warnings.filter(({ block }) => written.includes(block)) };
}
