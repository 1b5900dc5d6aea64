// What fades and looks need of a Hydra that draws with WebGL.
import type Hydra from "hydra-synth";
import type { Draw, Framebuffer } from "hydra-synth";
import type { Surface } from "../runtime/surface.ts";
import { HEADER_BYTES, newPacket } from "./protocol.ts";
import { destroy, Sweeper } from "./sweeper.ts";

/** The parts of the real regl that only a tab uses. */
interface Regl {
  _gl: WebGLRenderingContext;
  (options: object): (scope: () => void) => void;
  read(options: { framebuffer: Framebuffer; data: Uint8Array }): void;
}

const COPY = `precision highp float;
uniform sampler2D picture;
uniform float flip;
varying vec2 uv;
void main() { gl_FragColor = texture2D(picture, vec2(uv.x, abs(flip - uv.y))); }`;

export class Canvas implements Pick<Surface, "clone" | "copy" | "offscreen"> {
  readonly gl: WebGLRenderingContext;
  readonly sweeper: Sweeper;
  private readonly regl: Regl;
  private readonly drawCopy: Draw;
  private readonly spares: Framebuffer[] = [];

  constructor(private readonly hydra: Hydra) {
    const { regl } = hydra;
    const { vert, attributes } = hydra.o[0];
    const uniforms = { picture: regl.prop("picture"), flip: regl.prop("flip") };
    this.regl = regl as unknown as Regl;
    this.gl = this.regl._gl;
    this.sweeper = new Sweeper(hydra, this.gl);
    this.drawCopy = regl({
      frag: COPY,
      vert,
      attributes,
      uniforms,
      count: 3,
      framebuffer: regl.prop("target"),
    });
  }

  private newFramebuffer(width: number, height: number): Framebuffer {
    const { regl } = this.hydra;
    return regl.framebuffer({ color: regl.texture({ width, height }), depthStencil: false });
  }

  private spare(index: number, width: number, height: number): Framebuffer {
    const spare = (this.spares[index] ??= this.newFramebuffer(width, height));
    spare.resize(width, height);
    return spare;
  }

  readonly copy = (picture: Framebuffer, target: Framebuffer): void =>
    this.drawCopy({ picture, target, flip: 0 });

  readonly clone = (framebuffer: Framebuffer): Framebuffer => {
    const twin = this.newFramebuffer(framebuffer.width, framebuffer.height);
    this.copy(framebuffer, twin);
    return this.sweeper.whileResized(twin);
  };

  readonly offscreen = (draw: Draw, props: object): Framebuffer => {
    const { width, height } = this.hydra;
    const [picture, target] = [this.spare(0, width, height), this.spare(1, width, height)];
    this.drawInto ??= this.regl({ framebuffer: () => this.spares[0] });
    this.drawInto(() => draw(props));
    // WebGL's canvas starts at the bottom row, and Hydra's outputs at the top.
    this.drawCopy({ picture, target, flip: 1 });
    return target;
  };
  private drawInto?: (scope: () => void) => void;

  /** What is on the canvas. It is there only until the frame that drew it has ended. */
  fromScreen(): Framebuffer {
    const { width, height } = this.gl.canvas;
    const picture = this.hydra.regl.texture({ copy: true, format: "rgb", width, height });
    const target = this.spare(1, width, height);
    this.drawCopy({ picture, target, flip: 1 });
    destroy(picture);
    return target;
  }

  /** A packet of the pixels, no wider than `maxWidth`. */
  read(framebuffer: Framebuffer, kind: number, id: number, maxWidth = Infinity): ArrayBuffer {
    if (this.gl.isContextLost()) throw new Error("its WebGL context is lost");
    if (framebuffer.width > maxWidth) {
      const small = this.spare(
        2,
        maxWidth,
        Math.ceil((framebuffer.height * maxWidth) / framebuffer.width),
      );
      this.copy(framebuffer, small);
      framebuffer = small;
    }
    const { width, height } = framebuffer;
    const packet = newPacket(
      kind,
      id,
      { width, height },
      this.hydra.synth.time,
      width * height * 4,
    );
    this.regl.read({ framebuffer, data: new Uint8Array(packet, HEADER_BYTES) });
    return packet;
  }
}
