// Sets the runtime up around a Hydra instance, moves its clock, and describes it.
import type { Output } from "hydra-synth";
import { describeAudio } from "./audio.ts";
import { holds, installConfinement } from "./confinement.ts";
import { installFunctions } from "./functions.ts";
import { installImports } from "./imports.ts";
import { installInputs } from "./inputs.ts";
import { describeKnobs } from "./knobs.ts";
import { installLoads } from "./loads.ts";
import { usesMidi } from "./midi.ts";
import { watchMoving } from "./moving.ts";
import { blank, drawn, installOutputs, lag, outputsAreFading } from "./outputs.ts";
import { installProgram } from "./program.ts";
import { claim, claimed, current, runs } from "./runs.ts";
import { installSettings, resetSettings, settings, tempo } from "./settings.ts";
import { installSources, sourceStates } from "./sources.ts";
import { attach, hydra, publish, type Surface } from "./surface.ts";
import { advanceTimers, installTimers, nextDue, stopTimers } from "./timers.ts";
import { installView, show, view, viewIsFading } from "./view.ts";

/** Unlike hydra-synth's, this also undoes the speed and the timers that other blocks set. */
function hush(): void {
  const own = new Map([...current.claims].filter(([key]) => /^setting:(speed|bpm|fps)$/.test(key)));
  for (const source of hydra.s) source.clear();
  for (const output of hydra.o) claim(`output:${output.label}`, () => blank(output));
  claim("view:", () => show(hydra.o[0]));
  resetSettings();
  for (const [key, apply] of own) claim(key, apply);
  stopTimers((run) => run.block.serial < current.block.serial);
}

export function install(surface: Surface): void {
  attach(surface);
  installConfinement();
  installTimers();
  installFunctions();
  installOutputs();
  installView();
  installSettings();
  installSources();
  installLoads();
  installImports();
  installInputs();
  hydra.hush = hush;
  publish("hush", hush);
  installProgram();
}

/** Lets time pass without drawing. */
export function skip(milliseconds: number): void {
  advanceTimers(milliseconds);
  hydra.synth.time += milliseconds * 0.001 * (settings.speed as number);
}

/** Draws a frame. `force` draws it even when the sketch's `fps` would skip it. */
export function tick(milliseconds: number, force: boolean): void {
  const fps = settings.fps as number | undefined;
  if (force && fps) hydra.timeSinceLastUpdate = Math.max(hydra.timeSinceLastUpdate, 1000 / fps);
  hydra.tick(milliseconds);
  watchMoving();
}

export function blockFacts(): object[] {
  return [...runs.values()].map((run) => ({
    name: run.block.name,
    outputs: claimed(run, "output").sort(),
    needs_browser: run.needsBrowser,
    loads: [...run.loads],
    holds: holds(run),
  }));
}

export function describeStage(): object {
  const shown = view();
  return {
    time: hydra.synth.time,
    speed: settings.speed,
    bpm: tempo(),
    size: { width: hydra.width, height: hydra.height },
    showing: shown === "all" ? shown : shown.label,
    fading: outputsAreFading() || viewIsFading(),
    moves_in_steps: describeMotion().moves_in_steps,
    sources: [...sourceStates.values()].sort((a, b) => a.slot.localeCompare(b.slot)),
    blocks: blockFacts(),
    controls: { knobs: describeKnobs(), audio: describeAudio(), uses_midi: usesMidi },
  };
}

interface Motion {
  lag: number;
  reads_outputs: boolean;
  moves_in_steps: boolean;
}

/** How the picture of one output, or the one on screen, behaves over time. */
export function describeMotion(output?: Output): Motion {
  const shown = output ?? view();
  const outputs = new Set(shown === "all" ? hydra.o : [shown]);
  const frames = Math.max(...[...outputs].map((each) => lag(each)));
  for (const each of outputs) for (const input of drawn.get(each)?.reads ?? []) outputs.add(input);
  const chains = [...outputs].flatMap((each) => drawn.get(each) ?? []);
  const sequenced =
    settings.speed !== 0 && tempo() !== 0 && chains.some((chain) => chain.hasSequence);
  return {
    lag: frames,
    reads_outputs: chains.some((chain) => chain.reads.size > 0),
    moves_in_steps: sequenced || (chains.length > 0 && nextDue() < Infinity),
  };
}
