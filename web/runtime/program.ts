// Brings Hydra from the blocks that are running to a new set of blocks.
import { permit } from "./confinement.ts";
import { explain, failLater, watchConfinedCallbacks } from "./exceptions.ts";
import { Schedule } from "./fades.ts";
import { isOutdated, probeDefinitions } from "./functions.ts";
import { redirectImports } from "./imports.ts";
import { watchForEarlyReads } from "./knobs.ts";
import { hasNameClash, setAskServers } from "./loads.ts";
import { fadeWith, setChanging, watchForUnsentChains } from "./outputs.ts";
import { fail, found } from "./problems.ts";
import { claimed, enforce, enter, owner, Run, runs, setDefault, type Block } from "./runs.ts";
import { globals, hydra, surface } from "./surface.ts";
import { nextDue, now, stopTimers } from "./timers.ts";

export interface Change {
  program: Block[];
  written: string[];
  fadeSeconds: number;
  dryRun: boolean;
}

/** A change has more to do, waits for a load or a timer, or must start again in a clean Hydra. */
export type Pause = "more" | "load" | "timer" | "unclean";

/** How long a block that sleeps before it draws holds up the change. */
const PATIENCE_MS = 2000;

/** These claims stay in force until the new blocks have run, so that nothing flashes. */
const VISIBLE = /^(output|view|size|source):/;

let isClean = true;
let stockGlobals: [string, unknown][] = [];

/** Call once Hydra's globals are in place. */
export function installProgram(): void {
  const fixed = ["time", "speed", "bpm", "fps", "update", "afterUpdate", "width", "height"];
  const names = [...Object.keys(hydra.synth), "loadScript"].filter((name) => !fixed.includes(name));
  stockGlobals = names.map((name) => [name, globals[name]]);
  setDefault(
    "global",
    (name) => (globals[name] = stockGlobals.find(([stock]) => stock === name)?.[1]),
  );
  watchConfinedCallbacks((run) => {
    const before = presentGlobals();
    return () => claimTakenGlobals(run, before, failLater);
  });
}

function presentGlobals(): unknown[] {
  return stockGlobals.map(([name]) => globals[name]);
}

/** A sketch may take one of Hydra's names for itself, as in `a = 5`. Hydra gets it back afterwards. */
function claimTakenGlobals(run: Run, before: unknown[], refuse: (thrown: unknown) => void): void {
  stockGlobals.forEach(([name], index) => {
    const value = globals[name];
    if (value === before[index] || value === hydra.synth[name]) return;
    try {
      enter(run);
      permit(`global:${name}`);
      run.claims.set(`global:${name}`, () => (globals[name] = value));
    } catch (thrown) {
      globals[name] = before[index];
      refuse(thrown);
    }
  });
}

function end(run: Run, released: Set<string>): void {
  const owned = [...run.claims.keys()].filter((key) => owner(key) === run);
  run.ended = true;
  runs.delete(run.block.name);
  stopTimers((other) => other === run);
  for (const key of owned) {
    if (VISIBLE.test(key)) released.add(key);
    else enforce(key);
  }
  // Claims close over the run, and closures that live on would keep each one's shader alive.
  run.claims.clear();
}

function* evaluate(run: Run): Generator<Pause> {
  const before = presentGlobals();
  const startedAt = now;
  let finished = false;
  let started = false;
  runs.set(run.block.name, run);
  enter(run);
  try {
    const body = surface.evaluate(
      `(async()=>{\n${redirectImports(run.block.code)}\n})`,
      run.file,
    ) as () => Promise<void>;
    watchForEarlyReads(run.written);
    body()
      .catch((thrown: unknown) => {
        enter(run);
        if (started) failLater(thrown);
        else fail(explain(thrown));
      })
      .finally(() => (finished = true));
  } catch (thrown) {
    fail(explain(thrown));
    finished = true;
  }
  watchForEarlyReads(false);
  yield "more";
  while (run.loading > 0 || !finished) {
    if (run.loading > 0) yield "load";
    else if (claimed(run, "output").length > 0) break;
    else if (nextDue(run) <= startedAt + PATIENCE_MS) yield "timer";
    // A browser has promises of its own, such as fetch's.
    else if (surface.hasBrowser) {
      if (now > startedAt + PATIENCE_MS) break;
      yield "load";
    } else {
      enter(run);
      if (nextDue() === Infinity)
        fail({ kind: "timeout", message: "the code awaits a promise that nothing will resolve" });
      break;
    }
  }
  started = true;
  claimTakenGlobals(run, before, (thrown) => fail(explain(thrown)));
}

function hasFailed(name: string): boolean {
  return found.errors.some((problem) => problem.block === name && !problem.tolerable);
}

function* runBlock(block: Block, change: Change, released: Set<string>): Generator<Pause> {
  const previous = runs.get(block.name);
  if (previous) end(previous, released);
  for (const list of ["errors", "warnings"] as const) {
    found[list] = found[list].filter((problem) => problem.block !== block.name);
  }
  yield* evaluate(new Run(block, change.written.includes(block.name)));
}

function* runInOrder(blocks: Block[], change: Change, released: Set<string>): Generator<Pause> {
  // A block may use what a later one defines, so failures run again for as long as that helps.
  let waiting = blocks;
  while (waiting.length > 0) {
    for (const block of waiting) yield* runBlock(block, change, released);
    const failed = waiting.filter((block) => hasFailed(block.name));
    const mayHelp = waiting
      .slice(waiting.indexOf(failed[0] as Block) + 1)
      .some((block) => !failed.includes(block));
    waiting = mayHelp ? failed : [];
  }
}

export function* apply(change: Change): Generator<Pause> {
  const schedule = change.fadeSeconds > 0 ? new Schedule(change.fadeSeconds) : undefined;
  const released = new Set<string>();
  const isRunning = (block: Block): boolean => {
    const running = runs.get(block.name)?.block;
    return running?.serial === block.serial && running.code === block.code;
  };
  const ordered = change.program.toSorted((a, b) => a.serial - b.serial);
  const kept = new Set(ordered.filter(isRunning).map((block) => block.name));

  fadeWith(schedule);
  setChanging(true);
  setAskServers(change.dryRun);
  watchForUnsentChains(change.dryRun);
  for (const run of [...runs.values()]) if (!kept.has(run.block.name)) end(run, released);
  yield* runInOrder(
    ordered.filter((block) => !kept.has(block.name)),
    change,
    released,
  );
  const outdated = [...runs.values()].filter(isOutdated).map((run) => run.block);
  yield* runInOrder(outdated, change, released);
  watchForUnsentChains(false);
  if (hasNameClash && !isClean) yield "unclean";
  isClean = false;

  for (const key of released) enforce(key);
  setChanging(false);
  fadeWith(undefined);
  schedule?.start();

  if (!change.dryRun) return;
  for (const run of runs.values()) {
    enter(run);
    if (run.written && !hasFailed(run.block.name)) yield* probeDefinitions();
  }
}
