// The native engine as a surface for the runtime.
import Hydra, { type Draw } from "hydra-synth";
import { needsBrowser } from "../runtime/exceptions.ts";
import type { Surface } from "../runtime/surface.ts";
import { Clip } from "./clips.ts";
import { host, type Opened, type TextureHandle } from "./host.ts";
import { canvasBuffer } from "./regl.ts";
import { Framebuffer, handleOf, Texture, type TextureOptions } from "./textures.ts";
import { canvas, closeDocument } from "./window.ts";

interface LoadedImage {
  handle: TextureHandle;
  width: number;
  height: number;
}

const FLIP = `precision highp float;
uniform sampler2D picture;
varying vec2 uv;
void main() { gl_FragColor = texture2D(picture, vec2(uv.x, 1.0 - uv.y)); }`;

const MAX_LOADS = 256;

const hydra = new Hydra({
  canvas,
  autoLoop: false,
  enableStreamCapture: false,
  precision: "highp",
});
closeDocument();
hydra.sandbox.set("screencap", () => {
  throw needsBrowser("screencap");
});

const loads = new Map<number, Waiting>();
let lastLoad = 0;

interface Waiting {
  resolve(value: never): void;
  reject(reason: string): void;
}

function load<Loaded>(
  kind: Parameters<typeof host.load>[1],
  target: string,
  fresh: boolean,
  seek = 0,
): Promise<Loaded> {
  if (loads.size >= MAX_LOADS) return Promise.reject(`more than ${MAX_LOADS} loads are waiting`);
  return new Promise((resolve, reject) => {
    loads.set(++lastLoad, { resolve, reject });
    host.load(lastLoad, kind, target, fresh, seek);
  });
}

export function finishLoad(id: number, succeeded: boolean, value: unknown): void {
  const waiting = loads.get(id);
  loads.delete(id);
  if (succeeded) waiting?.resolve(value as never);
  else waiting?.reject(value as string);
}

const upright = new Framebuffer();
const { vert, attributes } = hydra.o[0];
const flip = hydra.regl({
  frag: FLIP,
  vert,
  attributes,
  uniforms: { picture: canvasBuffer },
  framebuffer: upright,
});

/** QuickJS counts columns in UTF-8 bytes. */
function indexOfColumn(line: string, column: number): number {
  let index = 0;
  for (const character of line) {
    if (column <= 0) break;
    const point = character.codePointAt(0) ?? 0;
    column -= point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    index += character.length;
  }
  return index;
}

export const engine: Surface = {
  hydra,
  maxSide: host.maxSide,
  evaluate: host.evaluate,
  indexOfColumn,
  hasBrowser: false,
  shaderLog(frag, stock) {
    const compiled = host.compile(frag, stock);
    return typeof compiled === "string" ? compiled : undefined;
  },
  loadScript: (target, fresh) => load("script", target, fresh),
  async loadImage(target, fresh, options: TextureOptions) {
    const { handle, width, height } = await load<LoadedImage>(
      options.flipY ? "flipped-image" : "image",
      target,
      fresh,
    );
    return new Texture({ ...options, shape: [width, height] }, handle);
  },
  async openMoving(kind, target, { fresh, seek }) {
    const src = new Clip(
      kind === "video"
        ? await load<Opened>(kind, target, fresh, seek)
        : host.openCapture(kind, target),
    );
    return { src, fault: () => src.fault, close: () => src.close() };
  },
  clone(framebuffer) {
    const { width, height, color } = framebuffer as Framebuffer;
    const twin = new Framebuffer({ width, height, ...color[0].sampling });
    host.copy(handleOf(framebuffer), handleOf(twin));
    return twin;
  },
  copy: (from, to) => host.copy(handleOf(from), handleOf(to)),
  offscreen(draw: Draw, props) {
    for (const buffer of [canvasBuffer, upright]) buffer.resize(hydra.width, hydra.height);
    draw(props);
    // WebGL's canvas starts at the bottom row, and Hydra's outputs at the top.
    flip({});
    return upright;
  },
  show: (framebuffer) => host.show(handleOf(framebuffer)),
};
