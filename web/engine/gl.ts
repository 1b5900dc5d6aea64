// The few raw WebGL calls with which extensions set an output's filtering and clear it.
import { host } from "./host.ts";
import type { Sampling, Texture } from "./textures.ts";
import { browserOnly } from "./window.ts";

const CONSTANTS = {
  NEAREST: 0x2600,
  LINEAR: 0x2601,
  REPEAT: 0x2901,
  CLAMP_TO_EDGE: 0x812f,
  MIRRORED_REPEAT: 0x8370,
  TEXTURE_MAG_FILTER: 0x2800,
  TEXTURE_MIN_FILTER: 0x2801,
  TEXTURE_WRAP_S: 0x2802,
  TEXTURE_WRAP_T: 0x2803,
  TEXTURE_2D: 0x0de1,
  TEXTURE_BINDING_2D: 0x8069,
  FRAMEBUFFER: 0x8d40,
  FRAMEBUFFER_BINDING: 0x8ca6,
  FRAMEBUFFER_ATTACHMENT_OBJECT_NAME: 0x8cd1,
  COLOR_ATTACHMENT0: 0x8ce0,
  COLOR_BUFFER_BIT: 0x4000,
};

const SETTINGS: Record<number, keyof Sampling> = {
  [CONSTANTS.TEXTURE_MAG_FILTER]: "mag",
  [CONSTANTS.TEXTURE_MIN_FILTER]: "min",
  [CONSTANTS.TEXTURE_WRAP_S]: "wrapS",
  [CONSTANTS.TEXTURE_WRAP_T]: "wrapT",
};

const VALUES: Record<number, string> = {
  [CONSTANTS.NEAREST]: "nearest",
  [CONSTANTS.LINEAR]: "linear",
  [CONSTANTS.REPEAT]: "repeat",
  [CONSTANTS.CLAMP_TO_EDGE]: "clamp",
  [CONSTANTS.MIRRORED_REPEAT]: "mirror",
};

let framebuffer: Texture | null = null;
let texture: Texture | null = null;

export const gl = browserOnly("gl", {
  ...CONSTANTS,
  getParameter: (name: number) => (name === CONSTANTS.FRAMEBUFFER_BINDING ? framebuffer : texture),
  bindFramebuffer: (_: number, bound: Texture | null) => void (framebuffer = bound),
  bindTexture: (_: number, bound: Texture | null) => void (texture = bound),
  getFramebufferAttachmentParameter: () => framebuffer,
  texParameteri(_: number, name: number, value: number): void {
    const [setting, chosen] = [SETTINGS[name], VALUES[value]];
    if (setting && chosen) texture?.setSampling({ [setting]: chosen });
  },
  clearColor: () => {},
  clear(): void {
    if (framebuffer) host.clear(framebuffer.handle);
  },
});
