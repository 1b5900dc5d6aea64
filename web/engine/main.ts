// Boots Hydra in QuickJS, and hands the engine's Rust half the calls that drive it.
import "./window.ts";
import type { Chain } from "hydra-synth";
import { rehearseBeat } from "../runtime/audio.ts";
import { failLater } from "../runtime/exceptions.ts";
import { functionTable } from "../runtime/functions.ts";
import { receiveInputs, type Snapshot } from "../runtime/inputs.ts";
import { drawn, warnOfUnsentChains } from "../runtime/outputs.ts";
import { found, place, type Finding } from "../runtime/problems.ts";
import { apply, type Change, type Pause } from "../runtime/program.ts";
import { current, enter, runs, watchEntries, type Run } from "../runtime/runs.ts";
import { fixSize } from "../runtime/settings.ts";
import {
  blockFacts,
  describeMotion,
  describeStage,
  install,
  skip,
  tick,
} from "../runtime/stage.ts";
import { globals } from "../runtime/surface.ts";
import { advanceTimers, dueTimers, fireTimer, nextDue, now } from "../runtime/timers.ts";
import { host, type TextureHandle } from "./host.ts";
import { markTypedNumbers } from "./numbers.ts";
import { engine, finishLoad } from "./surface.ts";
import { handleOf } from "./textures.ts";

const { hydra } = engine;
// Taken now, since a sketch may replace them.
const { parse, stringify } = JSON;

install(engine);
markTypedNumbers(Object.getPrototypeOf(hydra.generator.sourceClass.prototype) as Chain);
watchEntries((run) => host.enter(run.block.name));
globals.hydraSynth = hydra;

let change: Generator<Pause> | undefined;
const rejections = new Map<unknown, { run: Run; reason: unknown }>();

/** An output's buffers, newest first. */
function buffers(index: number): TextureHandle[] {
  const output = hydra.o[index] ?? hydra.o[0];
  const newest = output.getCurrent();
  return [newest, ...output.fbos.filter((fbo) => fbo !== newest)].map(handleOf);
}

host.ready({
  begin: (json: string) => void (change = apply(parse(json) as Change)),
  resume: (): string => change?.next().value ?? "done",
  finishLoad,
  inputs: (json: string) => receiveInputs(parse(json) as Snapshot),
  rehearseBeat,
  skip,
  tick,
  fixSize,
  advanceTimers,
  fireTimer,
  dueTimers: (all: boolean): number[] => dueTimers(all ? Number.MAX_VALUE : now),
  untilNextTimer: (): number => nextDue() - now,
  time: (): number => hydra.synth.time,
  setTime: (time: number) => void (hydra.synth.time = time),
  buffers,
  isDrawn: (index: number): boolean => drawn.has(hydra.o[index] ?? hydra.o[0]),
  warnOfUnsentChains,
  stage: () => stringify(describeStage()),
  motion: (index?: number) => stringify(describeMotion(hydra.o[index ?? -1])),
  functions: () => stringify(functionTable()),

  rejected(promise: unknown, reason: unknown, handled: boolean): void {
    if (handled) rejections.delete(promise);
    else rejections.set(promise, { run: current, reason });
  },

  /** Hands over what has been found since the last call. With nothing found, only if `always`. */
  report(always: boolean): string | undefined {
    for (const { run, reason } of rejections.values()) {
      enter(run);
      failLater(reason);
    }
    rejections.clear();
    if (!always && found.errors.length + found.warnings.length === 0) return undefined;
    const report = stringify({ ...found, blocks: blockFacts() });
    Object.assign(found, { errors: [], warnings: [], console: [] });
    return report;
  },

  /** Places a problem that the Rust half found, by its stack or by the transform that it names. */
  place(json: string): string {
    const finding = parse(json) as Finding;
    const users = [...runs.values()].filter((run) => run.uses.has(finding.word ?? ""));
    const user = users.find((run) => run.written) ?? users[0];
    if (user) enter(user);
    return stringify(
      place({ ...finding, site: user?.uses.get(finding.word ?? "")?.site ?? finding.site }),
    );
  },
});
