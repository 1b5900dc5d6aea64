// regl's textures and framebuffers, backed by the engine's.
import { needsBrowser } from "../runtime/exceptions.ts";
import { Clip } from "./clips.ts";
import { host, type TextureHandle } from "./host.ts";

export interface Sampling {
  mag: string;
  min: string;
  wrapS: string;
  wrapT: string;
}

export interface TextureOptions extends Partial<Sampling> {
  width?: number;
  height?: number;
  shape?: number[];
  wrap?: string | string[];
  data?: unknown;
  flipY?: boolean;
}

export class Texture {
  readonly handle: TextureHandle;
  width: number;
  height: number;
  private readonly flipY: boolean;
  sampling: Sampling = { mag: "nearest", min: "nearest", wrapS: "clamp", wrapT: "clamp" };

  constructor(options: TextureOptions = {}, handle?: TextureHandle) {
    this.width = options.shape?.[0] ?? options.width ?? 1;
    this.height = options.shape?.[1] ?? options.height ?? 1;
    this.handle = handle ?? host.texture(this.width, this.height);
    const [wrapS = "clamp", wrapT = wrapS] = [options.wrap ?? []].flat();
    const { mag = "nearest", min = "nearest" } = options;
    this.setSampling({ mag, min, wrapS: options.wrapS ?? wrapS, wrapT: options.wrapT ?? wrapT });
    this.flipY = Boolean(options.flipY);
    const { data } = options;
    // A clip's pixels come with the next frame.
    if (data instanceof Clip) this.resize(data.videoWidth || 1, data.videoHeight || 1);
    else if (data) this.subimage(data);
  }

  setSampling(changes: Partial<Sampling>): void {
    const { mag, min, wrapS, wrapT } = (this.sampling = { ...this.sampling, ...changes });
    host.setSampling(this.handle, mag, min, wrapS, wrapT);
  }

  /** Unlike regl, this keeps the pixels, so feedback survives `setResolution`. */
  resize(width: number, height = width): void {
    Object.assign(this, { width, height });
    host.resize(this.handle, width, height);
  }

  subimage(source: unknown): void {
    if (source instanceof Clip) {
      host.copy(source.frame(this.flipY), this.handle);
      this.resize(source.videoWidth || 1, source.videoHeight || 1);
      return;
    }
    const data = (source as { data?: unknown }).data ?? source;
    if (!ArrayBuffer.isView(data) && !Array.isArray(data))
      throw needsBrowser("a canvas or a video element as a source");
    host.upload(this.handle, Uint8Array.from(data as ArrayLike<number>));
  }

  /** The garbage collector frees a texture. */
  destroy(): void {}
}

export class Framebuffer {
  readonly color: [Texture];
  /** Extensions take the WebGL framebuffer from here. */
  readonly _framebuffer: { framebuffer: Texture };

  constructor(options: TextureOptions & { color?: Texture } = {}) {
    this.color = [options.color ?? new Texture(options)];
    this._framebuffer = { framebuffer: this.color[0] };
  }

  get width(): number {
    return this.color[0].width;
  }

  get height(): number {
    return this.color[0].height;
  }

  resize(width: number, height = width): void {
    this.color[0].resize(width, height);
  }

  destroy(): void {}
}

export function handleOf(value: unknown): TextureHandle {
  const texture = value instanceof Framebuffer ? value.color[0] : value;
  if (texture instanceof Texture) return texture.handle;
  throw new TypeError("a shader was given something other than a texture to read or draw into");
}
