// Frees the shaders and framebuffers that regl would keep for ever.
import type Hydra from "hydra-synth";
import type { Draw, Framebuffer, Output } from "hydra-synth";

/** What has not been used for this many frames has been replaced. */
const IDLE_FRAMES = 3;

interface Resource {
  usedAt: number;
  isHeld?(): boolean;
  free(): void;
}

export function destroy(object: object): void {
  (object as { destroy(): void }).destroy();
}

export class Sweeper {
  /** regl also keeps the text of every shader, which only a new Hydra lets go of. */
  compiled = 0;
  private frame = 0;
  private readonly resources = new Set<Resource>();

  constructor(
    hydra: Hydra,
    private readonly gl: WebGLRenderingContext,
  ) {
    const outputs = Object.getPrototypeOf(hydra.o[0]) as Output;
    const { render } = outputs;
    const watch = this.watchProgram.bind(this);
    outputs.render = function (this: Output, passes) {
      watch(this, (mark) =>
        render.call(
          this,
          passes.map((pass) => ({ ...pass, frag: pass.frag + mark })),
        ),
      );
    };
  }

  private watchProgram(output: Output, render: (mark: string) => void): void {
    const { gl } = this;
    const programs: WebGLProgram[] = [];
    const { createProgram } = gl;
    gl.createProgram = () => programs[programs.push(createProgram.call(gl)) - 1] as WebGLProgram;
    try {
      // regl would hand a deleted program to the next shader with the same text.
      render(`\n// ${++this.compiled}`);
    } finally {
      gl.createProgram = createProgram;
    }
    const { draw } = output;
    const stamped: Draw = (props) => {
      resource.usedAt = this.frame;
      draw(props);
    };
    const resource: Resource = {
      usedAt: this.frame,
      isHeld: () => output.draw === stamped,
      free: () => programs.forEach((program) => this.deleteProgram(program)),
    };
    output.draw = stamped;
    this.resources.add(resource);
  }

  private deleteProgram(program: WebGLProgram): void {
    const { gl } = this;
    for (const shader of gl.getAttachedShaders(program) ?? []) {
      if (gl.getShaderParameter(shader, gl.SHADER_TYPE) === gl.FRAGMENT_SHADER)
        gl.deleteShader(shader);
    }
    gl.deleteProgram(program);
  }

  /** A fade resizes its framebuffers in each frame for as long as it needs them. */
  whileResized(framebuffer: Framebuffer): Framebuffer {
    const { resize, color } = framebuffer;
    const resource = { usedAt: this.frame, free: () => [color[0], framebuffer].forEach(destroy) };
    framebuffer.resize = (width, height) => {
      resource.usedAt = this.frame;
      resize(width, height);
    };
    this.resources.add(resource);
    return framebuffer;
  }

  whileHeld(isHeld: () => boolean, free: () => void): void {
    this.resources.add({ usedAt: this.frame, isHeld, free });
  }

  /** Call after each frame that is drawn. */
  sweep(): void {
    this.frame++;
    for (const resource of this.resources) {
      if (this.frame - resource.usedAt <= IDLE_FRAMES || resource.isHeld?.()) continue;
      this.resources.delete(resource);
      resource.free();
    }
  }
}
