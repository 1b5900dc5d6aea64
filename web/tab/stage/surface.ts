// Hydra on WebGL, as a surface for the runtime.
import Hydra, { type Framebuffer, type Output, type Texture } from "hydra-synth";
import { current } from "../../runtime/runs.ts";
import type { Surface } from "../../runtime/surface.ts";
import { Canvas } from "../canvas.ts";
import { destroy } from "../sweeper.ts";
import { loadImage, loadScript, openMoving, type Locate } from "./media.ts";

const MAX_SIDE = 8192;

function newHydra(): Hydra {
  const canvas = Object.assign(document.createElement("canvas"), {
    id: "hydra-canvas",
    width: 1280,
    height: 720,
  });
  canvas.style.cssText =
    "position: fixed; inset: 0; width: 100%; height: 100%; object-fit: contain; z-index: -1";
  document.documentElement.style.cssText = "background: black; overflow: hidden";
  document.body.append(canvas);
  // The canvas shows one flat picture, which smoothing would only make slower.
  canvas.getContext("webgl", {
    antialias: false,
    alpha: false,
    depth: false,
    powerPreference: "high-performance",
  });
  // hydra-synth would ask for the microphone. The deck brings the sound.
  Object.defineProperty(navigator, "mediaDevices", { value: undefined, configurable: true });
  const hydra = new Hydra({
    canvas,
    autoLoop: false,
    enableStreamCapture: false,
    precision: "highp",
  });
  Reflect.deleteProperty(navigator, "mediaDevices");
  return hydra;
}

export const hydra = newHydra();
export const canvas = new Canvas(hydra);
export let shown: Framebuffer = hydra.output.getCurrent();

/** A block is an expression. A script shares its top-level names, as it does from a script tag. */
function evaluate(code: string, file: string): unknown {
  const source = `${code}\n//# sourceURL=${file.slice(0, 200).replace(/\s/g, "_")}`;
  if (file.startsWith("block#")) return (0, eval)(source);
  const thrown: unknown[] = [];
  const note = (event: ErrorEvent): void => {
    event.stopImmediatePropagation();
    thrown.push(event.error);
  };
  window.addEventListener("error", note, true);
  document.head
    .appendChild(Object.assign(document.createElement("script"), { text: source }))
    .remove();
  window.removeEventListener("error", note, true);
  if (thrown.length > 0) throw thrown[0];
  return undefined;
}

function shaderLog(frag: string, stock: boolean): string | undefined {
  const { gl } = canvas;
  const shader = stock ? null : gl.createShader(gl.FRAGMENT_SHADER);
  if (!shader) return undefined;
  gl.shaderSource(shader, frag);
  gl.compileShader(shader);
  const log =
    gl.getShaderParameter(shader, gl.COMPILE_STATUS) === false ? gl.getShaderInfoLog(shader) : null;
  gl.deleteShader(shader);
  return log?.replaceAll("\0", "");
}

/** A source's texture lasts while its block runs or a source shows it. */
function sourceTexture(options: object, run = current): Texture {
  const texture = hydra.regl.texture(options);
  const isHeld = (): boolean =>
    (!run.ended && "data" in options) || hydra.s.some((source) => source.tex === texture);
  canvas.sweeper.whileHeld(isHeld, () => destroy(texture));
  return texture;
}

/** regl wipes a framebuffer that it resizes. */
function resizeKeepingPixels(this: Output, width: number, height: number): void {
  for (const fbo of this.fbos) {
    const before = canvas.clone(fbo);
    fbo.resize(width, height);
    canvas.copy(before, fbo);
  }
}

export function createSurface(locate: Locate, isScratch: boolean): Surface {
  const present = hydra.renderFbo;
  const regl = Object.create(hydra.regl, { texture: { value: sourceTexture } });
  for (const source of hydra.s) Object.assign(source, { regl });
  Object.assign(Object.getPrototypeOf(hydra.o[0]), { resize: resizeKeepingPixels });
  return {
    hydra,
    hasBrowser: true,
    maxSide: Math.min(MAX_SIDE, canvas.gl.getParameter(canvas.gl.MAX_TEXTURE_SIZE)),
    evaluate,
    indexOfColumn: (_, column) => column,
    shaderLog,
    loadScript: (target) => loadScript(locate, target),
    async loadImage(target, _, options) {
      const run = current;
      return sourceTexture({ ...options, data: await loadImage(locate, target) }, run);
    },
    // A dry run must not make the browser ask for a camera.
    openMoving: (kind, target, options) =>
      isScratch && kind !== "video"
        ? new Promise(() => {})
        : openMoving(locate, kind, target, options),
    clone: canvas.clone,
    copy: canvas.copy,
    offscreen: canvas.offscreen,
    show(framebuffer) {
      shown = framebuffer;
      present({ tex0: framebuffer, resolution: [hydra.width, hydra.height] });
      canvas.sweeper.sweep();
    },
  };
}
