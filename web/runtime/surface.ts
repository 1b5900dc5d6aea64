// What the runtime needs from the place where it plays.
import type Hydra from "hydra-synth";
import type { Draw, Framebuffer, Texture } from "hydra-synth";

export type MovingKind = "video" | "cam" | "screen";

export interface MovingOptions {
  /** Ask the server even when there is a cached copy. */
  fresh: boolean;
  /** Where a video starts, in seconds. */
  seek: number;
}

/** The part of a browser's video element that the runtime uses. Sketches see it as `s0.src`. */
export interface Playable {
  /** 0 until there is a picture. */
  readonly videoWidth: number;
  readonly videoHeight: number;
  readonly duration: number;
  currentTime: number;
  playbackRate: number;
  loop: boolean;
}

export interface Moving {
  /** Already playing, and muted. A texture's `subimage` must accept it. */
  src: Playable;
  /** Why it has no picture just now, as when a camera is unplugged. */
  fault?(): string | undefined;
  /** Stops it, and lets go of its device. */
  close(): void;
}

export interface Surface {
  hydra: Hydra;
  hasBrowser: boolean;
  /** The longest side of the canvas, in pixels. */
  maxSide: number;
  /** Runs `code` as a global script. `file` is its name in stack traces. */
  evaluate(code: string, file: string): unknown;
  /** Where in a line of code a stack trace's column is, both counted from 0. */
  indexOfColumn(line: string, column: number): number;
  /** The compiler's log, if the shader is bad. `stock` shaders hold no GLSL of the user's. */
  shaderLog(frag: string, stock: boolean): string | undefined;
  /** `fresh` asks the server even when there is a cached copy. */
  loadScript(target: string, fresh: boolean): Promise<string>;
  loadImage(target: string, fresh: boolean, options: object): Promise<Texture>;
  /**
   * Opens a video, a camera or the screen. `target` is a video's URL or file, a camera's number
   * (from 0) or a part of its name, or a screen's number. Resolves once there is a picture, and
   * rejects with the reason as a string. A change waits for a video, but not for a camera or the
   * screen, which count as `pending_permission` in a browser until then. The runtime sets `loop`
   * and `playbackRate`, makes the texture, and keeps a source open across edits of its block.
   */
  openMoving(kind: MovingKind, target: string, options: MovingOptions): Promise<Moving>;
  /** A new framebuffer with the same pixels and sampling. */
  clone(framebuffer: Framebuffer): Framebuffer;
  copy(from: Framebuffer, to: Framebuffer): void;
  /** What `draw` puts on the canvas, as a framebuffer laid out like an output's. */
  offscreen(draw: Draw, props: object): Framebuffer;
  show(framebuffer: Framebuffer): void;
}

export let surface: Surface;
export let hydra: Hydra;

export const globals = globalThis as unknown as Record<string, unknown>;

export function attach(to: Surface): void {
  surface = to;
  hydra = to.hydra;
}

/** Adds or replaces one of Hydra's functions, both as a global and on `synth`. */
export function publish(name: string, value: unknown): void {
  hydra.sandbox.set(name, value);
}
