// `render()`: which output is on screen.
import type { Draw, Framebuffer, Output } from "hydra-synth";
import { mix, type Schedule } from "./fades.ts";
import { asOutput, schedule } from "./outputs.ts";
import { claim, setDefault } from "./runs.ts";
import { hydra, publish, surface } from "./surface.ts";

type View = Output | "all";
type Picture = () => Framebuffer;

let drawGrid: Draw;
let fade: { from: Picture; schedule: Schedule; target: Framebuffer } | undefined;

export function view(): View {
  return hydra.isRenderingAll ? "all" : hydra.output;
}

export function viewIsFading(): boolean {
  return fade !== undefined && fade.schedule.progress < 1;
}

function pictureOf(shown: View): Framebuffer {
  if (shown !== "all") return shown.getCurrent();
  return surface.offscreen(
    drawGrid,
    Object.fromEntries(hydra.o.map((output) => [`tex${output.id}`, output.getCurrent()])),
  );
}

function mixed(fading: typeof fade, shown: View): Framebuffer {
  const arriving = pictureOf(shown);
  if (!fading || fading.schedule.progress >= 1) return arriving;
  fading.target.resize(hydra.width, hydra.height);
  mix(fading.from(), arriving, fading.schedule.progress, fading.target);
  return fading.target;
}

function present(): void {
  if (!viewIsFading()) fade = undefined;
  surface.show(mixed(fade, view()));
}

export function show(next: View): void {
  const [before, running] = [view(), fade];
  if (next === before) return;
  if (!schedule) fade = undefined;
  else if (running?.schedule !== schedule) {
    fade = {
      from: () => mixed(running, before),
      schedule,
      target: surface.clone(hydra.output.getCurrent()),
    };
  }
  hydra.isRenderingAll = next === "all";
  if (next !== "all") hydra.output = next;
}

export function installView(): void {
  drawGrid = hydra.renderAll;
  hydra.renderAll = hydra.renderFbo = present;
  publish("render", (output?: unknown) => {
    const next = output ? asOutput(output, "render") : "all";
    claim("view:", () => show(next), next === "all" ? next : next.label);
  });
  setDefault("view", () => show(hydra.o[0]));
}
