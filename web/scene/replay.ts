// Records the calls with which an app draws a frame, and makes them again. That redraws an app that
// renders on demand, or in a hidden tab, with its post-processing and with no help from it.

import type { Vector4 } from "three";
import {
  type Camera,
  clearColor,
  type Color,
  type Node,
  type Renderer,
  swap,
  type Target,
} from "./three.ts";

const SETTINGS = [
  "autoClear",
  "autoClearColor",
  "autoClearDepth",
  "autoClearStencil",
  "toneMapping",
  "outputColorSpace",
] as const;
const CUBE_UV_MAPPING = 306;

class Rectangle {
  x = 0;
  y = 0;
  z = 0;
  w = 0;

  copy({ x, y, z, w }: Rectangle): this {
    return Object.assign(this, { x, y, z, w });
  }
}

interface State {
  target: Target;
  viewport: Vector4;
  scissor: Vector4;
  scissorTest: boolean;
  color: Color;
  alpha: number;
  settings: object;
}

/** One call of `render` or `clear`. */
export interface Step {
  state: State;
  camera?: Camera;
  /** What the app changes from one pass to the next, as objects and their values. */
  values: [object, object][];
  run(): void;
}

export function viewportOf(renderer: Renderer): Vector4 {
  return renderer.getViewport(new Rectangle() as Vector4);
}

function stateOf(renderer: Renderer): State {
  return {
    target: renderer.getRenderTarget(),
    viewport: viewportOf(renderer),
    scissor: renderer.getScissor(new Rectangle() as Vector4),
    scissorTest: renderer.getScissorTest(),
    color: clearColor(renderer),
    alpha: renderer.getClearAlpha(),
    settings: Object.fromEntries(SETTINGS.map((key) => [key, renderer[key]])),
  };
}

function enter(renderer: Renderer, { viewport, scissor, ...state }: State): void {
  renderer.setViewport(viewport.x, viewport.y, viewport.z, viewport.w);
  renderer.setScissor(scissor.x, scissor.y, scissor.z, scissor.w);
  renderer.setScissorTest(state.scissorTest);
  renderer.setRenderTarget(state.target);
  renderer.setClearColor(state.color, state.alpha);
  swap(renderer, state.settings);
}

/** The camera of a full-screen quad. */
export function isFlat(camera: Camera): boolean {
  return camera.left === -1 && camera.right === 1 && camera.top === 1 && camera.bottom === -1;
}

export function isEnvironmentMap(target: Target): boolean {
  const texture = target?.texture as { mapping?: number; isCubeTexture?: boolean } | undefined;
  return texture?.mapping === CUBE_UV_MAPPING || texture?.isCubeTexture === true;
}

function frozen(value: unknown): unknown {
  const small = value as { toArray?: unknown; clone?(): unknown } | null;
  return small?.toArray && small.clone ? small.clone() : value;
}

export function renderStep(renderer: Renderer, root: Node, camera: Camera): Step {
  const values: Step["values"] = [[camera.layers, { mask: camera.layers.mask }]];
  if (root.isScene) values.push([root, { overrideMaterial: root.overrideMaterial }]);
  // Effects reuse one quad, and one material with other uniforms.
  const quad = root.isScene ? root.children[0] : root;
  if (isFlat(camera) && quad?.material && !Array.isArray(quad.material)) {
    values.push([quad, { material: quad.material }]);
    for (const uniform of Object.values(quad.material.uniforms ?? {}))
      values.push([uniform, { value: frozen(uniform.value) }]);
  }
  const own = root as { isQuadMesh?: boolean; render?(renderer: Renderer): void };
  const run = () => (own.isQuadMesh ? own.render?.(renderer) : renderer.render(root, camera));
  return { state: stateOf(renderer), camera, values, run };
}

export function clearStep(renderer: Renderer, buffers: Parameters<Renderer["clear"]>): Step {
  return { state: stateOf(renderer), values: [], run: () => renderer.clear(...buffers) };
}

/**
 * The steps that make the picture, given where the scene is drawn to. What comes earlier prepares
 * things, such as a simulation, and must not happen twice.
 */
export function visibleSteps(steps: Step[], sceneTarget: Target): Step[] {
  const start = steps.findIndex(({ state }) => state.target === sceneTarget);
  return steps.slice(Math.max(start, 0)).filter(({ state }) => !isEnvironmentMap(state.target));
}

export function replay(renderer: Renderer, steps: Step[]): void {
  const before = stateOf(renderer);
  try {
    for (const step of steps) {
      enter(renderer, step.state);
      const undo = step.values.map(([object, values]) => swap(object, values));
      try {
        step.run();
      } finally {
        undo.forEach((restore) => restore());
      }
    }
  } finally {
    enter(renderer, before);
  }
}
