// `.out()`: which chain each output draws.
import type { Chain, Draw, Output } from "hydra-synth";
import { isChain, sites, type Survey } from "./arguments.ts";
import { explain } from "./exceptions.ts";
import { Fade, nextBuffer, type Schedule } from "./fades.ts";
import { calledByBlock, watchNewChains } from "./functions.ts";
import { describe, fail, found, here, Refusal, warn } from "./problems.ts";
import { claim, current, enter, setDefault, type Run } from "./runs.ts";
import { compile } from "./shaders.ts";
import { globals, hydra } from "./surface.ts";

const MAX_UNSENT = 1000;

/** What each output's chain reads, while it has one. */
export const drawn = new Map<Output, Pick<Survey, "reads" | "hasSequence">>();

const fades = new Map<Output, Fade>();
const unsent = new Map<Chain, Run>();
let watchingChains = false;

/** Set while a change that fades is being applied. */
export let schedule: Schedule | undefined;

export function fadeWith(next: Schedule | undefined): void {
  schedule = next;
}

function activeFade(output: Output): Fade | undefined {
  const fade = fades.get(output);
  if (fade?.draw === output.draw) return fade;
  fades.delete(output);
  return undefined;
}

export function outputsAreFading(): boolean {
  return hydra.o.some((output) => (activeFade(output)?.schedule.progress ?? 1) < 1);
}

let changing = false;

/** A change to the piece interrupts a fade. A timer that redraws an output fades on. */
export function setChanging(isChanging: boolean): void {
  changing = isChanging;
}

function switchDraw(output: Output, setDraw: () => void): void {
  const from = output.draw;
  const running = activeFade(output);
  setDraw();
  if (running && (!changing || running.schedule === schedule)) {
    running.arriving.draw = output.draw;
    output.draw = running.draw;
  } else if (schedule) {
    const fade = new Fade(output, schedule, from, output.draw, running);
    fades.set(output, fade);
    output.draw = fade.draw;
  }
}

export function blank(output: Output): void {
  const clear: Draw = () =>
    hydra.regl.clear({ color: [0, 0, 0, 0], framebuffer: nextBuffer(output) });
  drawn.delete(output);
  switchDraw(output, () => (output.draw = clear));
}

export function asOutput(value: unknown, caller: string): Output {
  if (value instanceof hydra.o[0].constructor) return value as Output;
  const message = `${caller} takes an output, and got ${describe(value)}`;
  const isSource = hydra.s.some((source) => source === value);
  const hint = isSource
    ? `To show a source, write src(${describe(value)}).out().`
    : "Use o0, o1, o2 or o3, without quotes.";
  throw new Refusal({ kind: "argument", message, hint, word: caller });
}

function send(chain: Chain, output: Output): void {
  const { passes, survey } = compile(chain, output);
  for (const used of survey.chains) unsent.delete(used);
  for (const step of survey.steps) {
    current.uses.set(step.name, { glsl: step.transform.glsl, site: sites.get(step) ?? "" });
  }
  const { reads, hasSequence } = survey;
  claim(`output:${output.label}`, () => {
    drawn.set(output, { reads, hasSequence });
    switchDraw(output, () => output.render(passes));
  });
}

export function installOutputs(): void {
  const base = Object.getPrototypeOf(hydra.generator.sourceClass.prototype) as Chain;
  base.out = function (target) {
    try {
      send(this, asOutput(target || this.defaultOutput, "out"));
    } catch (thrown) {
      const finding = explain(thrown);
      // As in Hydra, the code after a bad chain still runs, so one dry run finds every bad chain.
      fail({ ...finding, site: `${finding.site ?? ""}${here()}` });
    }
  };
  setDefault("output", (label) =>
    hydra.o.filter((output) => output.label === label).forEach(blank),
  );
  watchNewChains((chain) => {
    if (watchingChains && current.written && unsent.size < MAX_UNSENT) unsent.set(chain, current);
  });
}

export function watchForUnsentChains(watch: boolean): void {
  watchingChains = watch;
}

export function warnOfUnsentChains(): void {
  // After an error, an unsent chain is only its consequence.
  if (unsent.size === 0 || found.errors.length > 0) return;
  // A chain in a global is there for other blocks to use, and so are the chains inside it.
  const spare = (value: unknown): void => {
    if (!isChain(value) || !unsent.delete(value)) return;
    for (const step of value.transforms) step.userArgs.forEach(spare);
  };
  for (const { value } of Object.values(Object.getOwnPropertyDescriptors(globals)))
    [value].flat().forEach(spare);
  for (const [chain, run] of unsent) {
    const [first] = chain.transforms;
    for (const step of chain.transforms) step.userArgs.forEach(spare);
    if (!first || !calledByBlock(sites.get(first)) || run.ended) unsent.delete(chain);
  }
  for (const [{ transforms }, run] of unsent) {
    const first = transforms[0] as Chain["transforms"][0];
    enter(run);
    const message = `the chain that starts with ${first.name} is never sent to an output`;
    warn({ message, hint: "End it with .out().", site: sites.get(first), word: first.name });
  }
  unsent.clear();
}

/** How many frames a change takes to reach `output`. Hydra reads other outputs one or two frames late. */
export function lag(output: Output, visited: Output[] = []): number {
  const path = [...visited, output];
  const inputs = [...(drawn.get(output)?.reads ?? [])].filter((input) => !path.includes(input));
  return Math.max(0, ...inputs.map((input) => lag(input, path) + (input.id < output.id ? 1 : 2)));
}
