// `status` and `get_performance`.

import { mainScreen, shown, three } from "./app.ts";
import { struckAt } from "./console.ts";
import { now } from "./natives.ts";
import { rounded } from "./three.ts";
import { listViews } from "./views.ts";

const SMOOTHING_MS = 2000;
const SAME_FRAME_MS = 5;

export function status() {
  const screen = mainScreen();
  const renderer = screen?.renderer;
  const backend = renderer?.backend?.isWebGPUBackend ? "WebGPU" : "WebGL 2";
  return {
    active_view: listViews().current,
    has_camera: screen !== undefined,
    canvas: screen && {
      width: screen.canvas.clientWidth,
      height: screen.canvas.clientHeight,
      dpr: screen.renderer.getPixelRatio(),
    },
    three_version: three.revision,
    renderer: renderer && (renderer.backend ? `WebGPURenderer on ${backend}` : "WebGLRenderer"),
    url: location.origin + location.pathname,
    title: document.title,
    hidden: document.hidden,
  };
}

export function getPerformance() {
  const { screen } = shown();
  const { frameTimes, renderer, canvas, isRunning } = screen;
  const meanGap = (times: number[]): number => (times.at(-1)! - times[0]!) / (times.length - 1);
  const rate = (gap: number): number => (isRunning && gap > 0 ? Math.round(10_000 / gap) / 10 : 0);
  const last = meanGap(frameTimes.slice(-2));
  const smooth = meanGap(frameTimes.filter((time) => time > now() - SMOOTHING_MS));
  return {
    fps: rate(last),
    smooth_fps: rate(smooth || last),
    frame_ms: isRunning ? rounded(last) : undefined,
    elapsed_s: rounded(now() / 1000),
    canvas: { ...status().canvas, render_width: canvas.width, render_height: canvas.height },
    ...screen.counters,
    geometries: renderer.info.memory.geometries,
    textures: renderer.info.memory.textures,
    idle: !isRunning,
    hidden: document.hidden,
    // An error in a frame that was drawn is reported just before or after that frame's end.
    stopped_by_error:
      !isRunning && !document.hidden && struckAt > frameTimes.at(-1)! - SAME_FRAME_MS,
    loop_stopped: screen.loop.hasStopped,
    context_lost: screen.isContextLost,
  };
}
