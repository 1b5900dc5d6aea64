// The functions that the engine's Rust half provides. Sketches cannot reach them.

declare const brand: unique symbol;
export type TextureHandle = { [brand]: "texture" };
export type ShaderHandle = { [brand]: "shader" };
export type PlayerHandle = { [brand]: "player" };

/** A video, a camera or the screen. */
export interface Opened {
  handle: PlayerHandle;
  width: number;
  height: number;
  duration: number;
  fault?: string;
}

interface Step {
  seconds: number;
  speed: number;
  loop: boolean;
  flip: boolean;
}

interface Shown {
  time: number;
  fault?: string;
  /** Of a new frame. */
  width?: number;
  height?: number;
}

export interface Compiled {
  handle: ShaderHandle;
  /** The uniforms that the shader reads: numbers, then textures. */
  uniforms: string[];
  samplers: string[];
}

interface Host {
  width: number;
  height: number;
  maxSide: number;
  ready(api: object): void;
  enter(block: string): void;
  evaluate(code: string, file: string): unknown;
  load(
    id: number,
    kind: "script" | "image" | "flipped-image" | "video",
    target: string,
    fresh: boolean,
    /** Where a video starts, in seconds. */
    seek: number,
  ): void;
  openCapture(kind: "cam" | "screen", target: string): Opened;
  /** Moves on, and puts a new frame into `texture`. Nothing happens while nothing is drawn. */
  play(player: PlayerHandle, texture: TextureHandle, step: Step): Shown | undefined;
  seek(player: PlayerHandle, seconds: number): void;
  close(player: PlayerHandle): void;
  /** A string is the compiler's log. */
  compile(frag: string, stock: boolean): Compiled | string;
  texture(width: number, height: number): TextureHandle;
  resize(texture: TextureHandle, width: number, height: number): void;
  setSampling(texture: TextureHandle, mag: string, min: string, wrapS: string, wrapT: string): void;
  upload(texture: TextureHandle, rgba: Uint8Array): void;
  clear(texture: TextureHandle): void;
  copy(from: TextureHandle, to: TextureHandle): void;
  read(texture: TextureHandle, x: number, y: number, width: number, height: number): Uint8Array;
  /** `numbers` holds four for each uniform. `turned` picks the vertex shader of Hydra's canvas. */
  draw(
    shader: ShaderHandle,
    target: TextureHandle,
    numbers: number[],
    textures: TextureHandle[],
    turned: boolean,
  ): void;
  show(texture: TextureHandle): void;
}

const holder = globalThis as { host?: Host };
export const host = holder.host as Host;
delete holder.host;
