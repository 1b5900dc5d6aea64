// Stands in for regl. A command records a pass for the engine to draw, in place of calling WebGL.
import { needsBrowser } from "../runtime/exceptions.ts";
import { Refusal } from "../runtime/problems.ts";
import { gl } from "./gl.ts";
import { host, type Compiled } from "./host.ts";
import { Framebuffer, handleOf, Texture, type TextureOptions } from "./textures.ts";

type Props = Record<string, unknown>;

interface CommandOptions {
  frag: string;
  vert: string;
  uniforms?: Props;
  framebuffer?: unknown;
}

interface ReadOptions {
  framebuffer?: Framebuffer;
  x?: number;
  y?: number;
  width?: number;
  height?: number;
}

/** Where a command with no framebuffer draws. */
export const canvasBuffer = new Framebuffer();

/** Hydra has two vertex shaders. The one that draws to the canvas turns the picture round. */
function isTurned(vert: string): boolean {
  if (/2\.0? \* position - 1\./.test(vert)) return false;
  if (/1\.0? - 2\.0? \* position/.test(vert)) return true;
  throw needsBrowser("a custom vertex shader");
}

function resolve(value: unknown, props: Props): unknown {
  return typeof value === "function" ? value({}, props, 0) : value;
}

/** Hydra indexes a sequence with a negative number when `time` is negative. This wraps it round. */
const WRAP_SECONDS = 60 * 720720;

function numberOf(uniform: unknown, props: Props): unknown {
  const value = resolve(uniform, props);
  const time = props.time as number;
  return value === undefined && time < 0
    ? resolve(uniform, { ...props, time: time + WRAP_SECONDS })
    : value;
}

function command({
  frag,
  vert,
  uniforms = {},
  framebuffer,
}: CommandOptions): (props?: Props) => void {
  let shader: Compiled | undefined;
  let turned = false;
  return (props = {}) => {
    if (!shader) {
      turned = isTurned(vert);
      const compiled = host.compile(frag, true);
      if (typeof compiled === "string") throw new Refusal({ kind: "shader", message: compiled });
      shader = compiled;
    }
    // As in regl, the framebuffer comes first: choosing it swaps the output's buffers.
    const target = handleOf(resolve(framebuffer, props) ?? canvasBuffer);
    const numbers: number[] = [];
    for (const name of shader.uniforms) {
      const value = numberOf(uniforms[name], props) ?? 0;
      if (Array.isArray(value))
        for (let index = 0; index < 4; index++) numbers.push(Number(value[index] ?? 0));
      else numbers.push(Number(value), 0, 0, 0);
    }
    const textures = shader.samplers.map((name) => handleOf(resolve(uniforms[name], props)));
    // WebGL refuses to draw into a texture that the shader reads.
    if (!textures.includes(target)) host.draw(shader.handle, target, numbers, textures, turned);
  };
}

function read({ framebuffer = canvasBuffer, x = 0, y = 0, ...size }: ReadOptions = {}): Uint8Array {
  const { width = framebuffer.width - x, height = framebuffer.height - y } = size;
  return host.read(
    handleOf(framebuffer),
    Math.trunc(x),
    Math.trunc(y),
    Math.trunc(width),
    Math.trunc(height),
  );
}

const regl = Object.assign(command, {
  prop: (name: string) => (_: unknown, props: Props) => props[name],
  buffer: (data: unknown) => data,
  texture: (options?: TextureOptions) => new Texture(options),
  framebuffer: (options?: TextureOptions) => new Framebuffer(options),
  clear: ({ framebuffer }: { framebuffer?: Framebuffer }) =>
    host.clear(handleOf(framebuffer ?? canvasBuffer)),
  read,
  attributes: {},
  _refresh: () => {},
  _gl: gl,
});

export default (): typeof regl => regl;
