// Crossfades. Each side of a fade draws into buffers of its own, so a fade needs no spare output
// and each side's feedback sees only itself.
import type { Draw, Framebuffer, Output } from "hydra-synth";
import { hydra, surface } from "./surface.ts";
import { now } from "./timers.ts";

/** Fades that interrupt fades nest this deep; beyond it the oldest picture is dropped. */
const MAX_NESTING = 4;

const MIX = `precision highp float;
uniform sampler2D leaving;
uniform sampler2D arriving;
uniform float amount;
uniform vec2 resolution;
void main() {
  vec2 st = gl_FragCoord.xy / resolution;
  gl_FragColor = mix(texture2D(leaving, st), texture2D(arriving, st), amount);
}`;

let drawMix: Draw | undefined;

export function mix(
  leaving: Framebuffer,
  arriving: Framebuffer,
  amount: number,
  target: Framebuffer,
): void {
  const { regl } = hydra;
  const { vert, attributes } = hydra.o[0];
  const uniforms = Object.fromEntries(
    ["leaving", "arriving", "amount", "resolution"].map((name) => [name, regl.prop(name)]),
  );
  drawMix ??= regl({
    frag: MIX,
    vert,
    attributes,
    uniforms,
    count: 3,
    framebuffer: regl.prop("target"),
  });
  drawMix({ leaving, arriving, amount, target, resolution: [target.width, target.height] });
}

/** The timing of all the fades that one change starts. */
export class Schedule {
  private startedAt?: number;

  constructor(private readonly seconds: number) {}

  start(): void {
    this.startedAt = now;
  }

  get progress(): number {
    return this.startedAt === undefined
      ? 0
      : Math.min(1, (now - this.startedAt) / (this.seconds * 1000));
  }
}

/** Moves an output on to its next buffer, as drawing does. */
export function nextBuffer(output: Output): Framebuffer {
  output.pingPongIndex = output.pingPongIndex ? 0 : 1;
  return output.getCurrent();
}

/** One side of a fade. */
class Lane {
  private readonly fbos: Framebuffer[];
  private pingPongIndex: number;

  constructor(
    private readonly output: Output,
    public draw: Draw,
  ) {
    this.fbos = output.fbos.map(surface.clone);
    this.pingPongIndex = output.pingPongIndex;
  }

  /** Draws a frame while this lane's buffers stand in for the output's. */
  tick(props: object): Framebuffer {
    const { output } = this;
    const { fbos, pingPongIndex } = output;
    const { width, height } = output.getCurrent();
    for (const fbo of this.fbos) fbo.resize(width, height);
    Object.assign(output, { fbos: this.fbos, pingPongIndex: this.pingPongIndex });
    try {
      this.draw(props);
      this.pingPongIndex = output.pingPongIndex;
      return output.getCurrent();
    } finally {
      Object.assign(output, { fbos, pingPongIndex });
    }
  }

  /** Makes this lane's pixels the output's. */
  handOver(): void {
    this.fbos.forEach((fbo, index) => surface.copy(fbo, this.output.fbos[index] ?? fbo));
    this.output.pingPongIndex = this.pingPongIndex;
  }
}

export class Fade {
  private leaving?: Lane;
  readonly arriving: Lane;

  constructor(
    private readonly output: Output,
    readonly schedule: Schedule,
    from: Draw,
    to: Draw,
    /** The fade that `from` belongs to, if this one interrupts it. */
    private interrupted?: Fade,
  ) {
    this.leaving = new Lane(output, from);
    this.arriving = new Lane(output, to);
    let oldest = interrupted;
    for (let depth = 2; depth < MAX_NESTING; depth++) oldest = oldest?.interrupted;
    oldest?.letGo();
  }

  private letGo(): void {
    this.leaving = undefined;
    this.interrupted = undefined;
  }

  readonly draw: Draw = (props) => {
    const amount = this.schedule.progress;
    if (amount >= 1) this.letGo();
    const arriving = this.arriving.tick(props);
    if (this.leaving) {
      mix(this.leaving.tick(props), arriving, amount, nextBuffer(this.output));
      return;
    }
    this.arriving.handOver();
    if (this.output.draw === this.draw) this.output.draw = this.arriving.draw;
  };
}
