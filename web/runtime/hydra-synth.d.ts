// The parts of hydra-synth 1.4.0 that the runtime reaches into.
declare module "hydra-synth" {
  export interface Input {
    name: string;
    type: string;
    default?: unknown;
  }

  export interface Definition {
    name: string;
    type: string;
    inputs: Input[];
    glsl: string;
  }

  /** One call in a chain. */
  export interface Step {
    name: string;
    transform: Definition;
    userArgs: unknown[];
  }

  export interface Pass {
    frag: string;
    uniforms: Record<string, unknown>;
  }

  export interface Chain {
    transforms: Step[];
    defaultOutput: Output;
    glsl(output: Output): Pass[];
    compile: unknown;
    out(output?: unknown): void;
  }

  export interface Texture {
    width: number;
    height: number;
  }

  export interface Framebuffer extends Texture {
    color: [Texture];
    resize(width: number, height: number): void;
  }

  export type Draw = (props: object) => void;

  export interface Output {
    label: string;
    id: number;
    vert: string;
    attributes: object;
    fbos: Framebuffer[];
    pingPongIndex: number;
    draw: Draw;
    render(passes: Pass[]): void;
    getCurrent(): Framebuffer;
  }

  export interface Source {
    label: string;
    src: unknown;
    dynamic: boolean;
    regl: Regl;
    tex: Texture;
    init(...args: unknown[]): void;
    clear(): void;
  }

  export interface Regl {
    (options: object): Draw;
    prop(name: string): unknown;
    texture(options: object): Texture;
    framebuffer(options: object): Framebuffer;
    clear(options: { color: number[]; framebuffer: Framebuffer }): void;
  }

  export type Method = (this: Chain, ...args: unknown[]) => Chain;

  export default class Hydra {
    constructor(options: object);
    o: [Output, ...Output[]];
    s: Source[];
    output: Output;
    isRenderingAll?: boolean;
    width: number;
    height: number;
    timeSinceLastUpdate: number;
    regl: Regl;
    synth: Record<string, unknown> & { time: number };
    sandbox: { set(name: string, value: unknown): void };
    generator: {
      glslTransforms: Record<string, Definition>;
      generators: Record<string, Method>;
      sourceClass: { prototype: Record<string, Method> };
      setFunction(definition: Definition): void;
      _addMethod(name: string, definition: Definition): void;
    };
    renderAll: Draw;
    renderFbo: Draw;
    hush(): void;
    setResolution(width: number, height: number): void;
    tick(milliseconds: number): void;
  }
}
