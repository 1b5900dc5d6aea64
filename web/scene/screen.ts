// One renderer: which scene it shows, when its frames end, and how to draw one more.

import { Loop, notePrompt } from "./loop.ts";
import { later, now, onRefresh } from "./natives.ts";
import * as steps from "./replay.ts";
import { type Camera, type Node, type Renderer, type Stage, type Target, walk } from "./three.ts";

const FRAMES_KEPT = 120;
/** An app that drew this recently is taken to be running. */
const RUNNING_MS = 200;
const SLOWEST_FRAME_MS = 2000;
/** An app that limits its frame rate skips some refreshes. */
const REFRESHES_TO_WAIT = 4;
const ENOUGH_OBJECTS = 500;

interface Pass extends Stage {
  depth: number;
  target: Target;
  area: number;
}

export interface Extras {
  /** Dresses the scene for one pass, and returns what undresses it. */
  dress(screen: Screen, stage: Stage): (() => void) | undefined;
  /** The app's own way to draw a frame, if it gave one. */
  appRender(): (() => void) | undefined;
  drawn(screen: Screen): void;
}

function roughSize(scene: Node): number {
  let count = 0;
  walk(scene, () => ++count < ENOUGH_OBJECTS && scene.children.length < ENOUGH_OBJECTS);
  return Math.min(Math.max(count, scene.children.length), ENOUGH_OBJECTS);
}

/** The fullest scene, as its main camera sees it: not a mirror's, a shadow's or a small map's. */
function mainPass(passes: Pass[]): Pass | undefined {
  const real = passes.filter(({ camera }) => !steps.isFlat(camera));
  const candidates = real.length > 0 ? real : passes;
  const scenes = new Set(candidates.map(({ scene }) => scene));
  const sizes = new Map([...scenes].map((it) => [it, scenes.size > 1 ? roughSize(it) : 0]));
  return candidates.sort(
    (a, b) => sizes.get(b.scene)! - sizes.get(a.scene)! || a.depth - b.depth || b.area - a.area,
  )[0];
}

export class Screen {
  stage?: Stage;
  /** When the app's latest frames ended. */
  readonly frameTimes: number[] = [];
  readonly loop = new Loop();
  counters = { draw_calls: 0, triangles: 0 };
  isContextLost = false;

  /** Whether the scene was drawn straight onto a canvas that was not cleared. */
  private drewOver = false;
  private hasCleared = false;
  private steps: steps.Step[] = [];
  private frame?: { steps: steps.Step[]; passes: Pass[]; calls: number; triangles: number };
  private depth = 0;
  private isRedrawing = false;
  private readonly waiting = new Set<() => void>();

  constructor(
    readonly renderer: Renderer,
    private readonly extras: Extras,
  ) {
    const { render, clear } = renderer;
    // Older releases take a render target, and whether to clear it, as further arguments.
    renderer.render = (root, camera, ...more) =>
      this.render({ scene: root as Node, camera: camera as Camera }, () =>
        render.call(renderer, root, camera, ...more),
      );
    renderer.clear = (...buffers) => {
      if (this.depth === 0 && !this.isRedrawing)
        this.openFrame().steps.push(steps.clearStep(renderer, buffers));
      if (buffers[0] !== false && !this.isRedrawing && !renderer.getRenderTarget())
        this.hasCleared = true;
      return this.inside(() => clear.apply(renderer, buffers));
    };
    this.canvas.addEventListener("webglcontextlost", () => (this.isContextLost = true));
    this.canvas.addEventListener("webglcontextrestored", () => (this.isContextLost = false));
  }

  get canvas(): HTMLCanvasElement {
    return this.renderer.domElement;
  }

  /** The cameras that look at something, as opposed to those of effects. */
  get cameras(): Camera[] {
    const all = [this.stage?.camera, ...this.steps.map(({ camera }) => camera)];
    return [...new Set(all)].filter((it) => it !== undefined).filter((it) => !steps.isFlat(it));
  }

  get isRunning(): boolean {
    const [before = -Infinity, last = -Infinity] = this.frameTimes.slice(-2);
    const gap = last - before < SLOWEST_FRAME_MS ? last - before : 0;
    return !document.hidden && now() - last < Math.max(RUNNING_MS, 3 * gap);
  }

  /** Whether each frame adds to the last, as in apps that paint or leave trails. */
  get accumulates(): boolean {
    if (!this.drewOver || this.renderer.backend) return false;
    return this.renderer.getContext().getContextAttributes()?.preserveDrawingBuffer === true;
  }

  /** Draws the last frame again, with the scene as it is now. */
  redraw(): void {
    this.isRedrawing = true;
    try {
      // WebGPURenderer runs each effect once per frame number, so this frame needs one of its own.
      this.renderer._nodes?.nodeFrame?.update();
      const appRender = this.extras.appRender();
      if (appRender) appRender();
      else steps.replay(this.renderer, this.steps);
    } finally {
      this.isRedrawing = false;
      this.renderer._nodes?.nodeFrame?.update();
    }
  }

  /** Calls `read` while the canvas holds the picture, and leaves that picture as it is. */
  async onPicture<T>(read: () => T): Promise<T> {
    return this.accumulates ? read() : this.onFreshFrame(read);
  }

  /** Calls `read` while the canvas holds a new frame: the app's next one, or else a redrawn one. */
  private onFreshFrame<T>(read: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const finish = (mustDraw = false): void => {
        if (!this.waiting.delete(finish)) return;
        try {
          if (mustDraw) {
            this.redraw();
            this.extras.drawn(this);
          }
          resolve(read());
        } catch (error) {
          reject(error);
        }
      };
      this.waiting.add(finish);
      if (!this.isRunning) return finish(true);
      const countDown = (left: number): void => {
        if (left === 0) finish(true);
        else if (this.waiting.has(finish)) onRefresh(() => countDown(left - 1));
      };
      countDown(REFRESHES_TO_WAIT);
      // Refreshes stop when the tab is hidden meanwhile.
      later(() => finish(true), SLOWEST_FRAME_MS);
    });
  }

  nextFrame(): Promise<void> {
    notePrompt();
    return this.onFreshFrame(() => {});
  }

  private inside(work: () => void): void {
    this.depth++;
    try {
      return work();
    } finally {
      this.depth--;
    }
  }

  private render(stage: Stage, draw: () => void): void {
    // Let three.js complain of wrong arguments in its own words.
    if (!stage.scene?.isObject3D || !stage.camera?.isCamera) return draw();
    const frame = this.isRedrawing ? undefined : this.record(stage);
    const undress = this.extras.dress(this, stage);
    try {
      return this.inside(draw);
    } finally {
      undress?.();
      if (frame && this.depth === 0) {
        const { autoReset, render } = this.renderer.info;
        // WebGLRenderer counts by the pass, and WebGPURenderer by the frame.
        const { drawCalls } = render as { drawCalls?: number };
        const adds = autoReset && drawCalls === undefined;
        frame.calls = (adds ? frame.calls : 0) + (drawCalls ?? render.calls);
        frame.triangles = (adds ? frame.triangles : 0) + render.triangles;
      }
    }
  }

  private record(stage: Stage): Screen["frame"] {
    const { renderer, depth } = this;
    const frame = this.openFrame();
    if (depth === 0) frame.steps.push(steps.renderStep(renderer, stage.scene, stage.camera));
    const target = renderer.getRenderTarget();
    if (!steps.isEnvironmentMap(target)) {
      const { z, w } = steps.viewportOf(renderer);
      const area = target ? target.width * target.height : z * w * renderer.getPixelRatio() ** 2;
      frame.passes.push({ ...stage, depth, target, area: area + (target ? 0 : 1) });
    }
    return frame;
  }

  private openFrame(): NonNullable<Screen["frame"]> {
    // A microtask runs when the app's callback returns, before the browser takes the pixels away.
    if (!this.frame) queueMicrotask(() => this.closeFrame());
    return (this.frame ??= { steps: [], passes: [], calls: 0, triangles: 0 });
  }

  private closeFrame(): void {
    const frame = this.frame!;
    const { hasCleared } = this;
    this.frame = undefined;
    this.hasCleared = false;
    const main = frame.passes.some(({ target }) => !target) && mainPass(frame.passes);
    if (!main) return;
    this.drewOver = !hasCleared && !main.target;
    // An effect's quad alone can show an earlier pass of the scene again.
    if (main.scene.isScene || !steps.isFlat(main.camera) || !this.stage)
      this.stage = { scene: main.scene, camera: main.camera };
    const firstOfScene = frame.steps.find(({ camera }) => camera === main.camera);
    this.steps = steps.visibleSteps(frame.steps, firstOfScene?.state.target ?? null);
    this.counters = { draw_calls: frame.calls, triangles: frame.triangles };
    this.loop.noteFrame();
    if (this.frameTimes.push(now()) > FRAMES_KEPT) this.frameTimes.shift();
    this.extras.drawn(this);
    for (const finish of [...this.waiting]) finish();
  }
}
