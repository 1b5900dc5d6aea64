// Render modes: the built-in ones, which dress the scene for each pass, and the app's own.

import { mainScreen, shown, shownOn } from "./app.ts";
import { sphereOf } from "./bounds.ts";
import { Failure } from "./failure.ts";
import type { Screen } from "./screen.ts";
import {
  baseOf,
  clearColor,
  first,
  type Material,
  materialsOf,
  type Node,
  type Stage,
  swap,
  vector,
  walk,
} from "./three.ts";

export interface Mode {
  name: string;
  description?: string;
  /** The names of its switches. */
  options?: string[];
  enter(options: Record<string, boolean>): unknown;
  exit?(): unknown;
}

/** Gives the scene's properties for one pass. */
type Dress = (stage: Stage) => object;

const DOUBLE_SIDE = 2;
const DEPTH_SAMPLES = 50;

let dress: Dress | undefined;
const materials = new Map<string, Material>();

function colour(value: number) {
  return clearColor(shown().screen.renderer).set(value);
}

/** Both renderers choose a built-in shader by a material's `type`, so the base class is enough. */
function material(use: string, type: string, values: object): Material {
  const known = materials.get(use);
  if (known) return known;
  const owner = first(shown().scene, (node) => materialsOf(node).length);
  const base = owner && baseOf(materialsOf(owner)[0]!, "setValues");
  if (!base) throw new Failure("not_found", "The scene has nothing with a material to draw.");
  const made: Material = Reflect.construct(base.constructor, []);
  const all = { type, [`is${type}`]: true, side: DOUBLE_SIDE, toneMapped: false, ...values };
  for (const [key, value] of Object.entries(all))
    Object.defineProperty(made, key, { value, writable: true, enumerable: true });
  materials.set(use, made);
  return made;
}

function builtIn(name: string, description: string, prepare: () => Dress | undefined): Mode {
  return { name, description, enter: () => (dress = prepare()), exit: () => (dress = undefined) };
}

function overBlack(overrideMaterial: Material): object {
  const plain = { backgroundNode: null, fog: null, fogNode: null };
  return { ...plain, overrideMaterial, background: colour(0) };
}

function wireframe(): Dress {
  const values = { color: colour(0xffffff), wireframe: true, wireframeLinewidth: 1 };
  const look = overBlack(material("wireframe", "MeshBasicMaterial", values));
  return () => look;
}

function normals(): Dress {
  const look = overBlack(material("normals", "MeshNormalMaterial", {}));
  return () => look;
}

/** Some of what is drawn, from all over the scene graph. */
function sampleOf(scene: Node): Node[] {
  const drawn: Node[] = [];
  walk(scene, (node) => {
    if (node.visible && node.material) drawn.push(node);
    return node.visible;
  });
  const stride = Math.ceil(drawn.length / DEPTH_SAMPLES);
  return drawn.filter((_, at) => at % stride === 0);
}

/** White in black fog. A depth buffer's own values are nearly all the same grey. */
function depth(): Dress {
  const white = material("depth", "MeshBasicMaterial", { color: colour(0xffffff), fog: true });
  const fog = { isFog: true, color: colour(0), near: 0, far: 1 };
  const look = { ...overBlack(white), fog };
  const { centre, radius } = sphereOf(shown().scene);
  const samples = sampleOf(shown().scene).map(sphereOf);
  return ({ camera }) => {
    const eye = camera.getWorldPosition(vector(camera));
    const distance = eye.distanceTo(centre);
    // A floor or a sky reaches so far that everything else would be the same white.
    const backs = samples.map((it) => eye.distanceTo(it.centre) + it.radius).sort((a, b) => a - b);
    const typical = backs[(backs.length - 1) >> 1] ?? Infinity;
    fog.near = Math.max(distance - radius, camera.near);
    fog.far = Math.min(distance + radius, camera.far, 2 * typical);
    return look;
  };
}

const DEFAULT = builtIn("default", "The app's own picture.", () => undefined);
const BUILT_IN = [
  DEFAULT,
  builtIn("normals", "Surfaces coloured by the way they face.", normals),
  builtIn("wireframe", "The edges of every triangle.", wireframe),
  builtIn("depth", "Near is white, and far is black.", depth),
];
const modes = new Map(BUILT_IN.map((mode) => [mode.name, mode]));
let active = DEFAULT;

export function registerMode(mode: Mode): void {
  if (typeof mode?.name !== "string" || typeof mode.enter !== "function")
    throw new TypeError("deckScene.registerMode takes { name, enter }");
  modes.set(mode.name.toLowerCase(), mode);
}

export function dressForMode(screen: Screen, stage: Stage): (() => void) | undefined {
  // A scene that has an override is in a pass of the app's, such as a shadow's.
  if (!dress || stage.scene.overrideMaterial || screen !== mainScreen()) return undefined;
  return stage.scene === shownOn(screen)?.scene ? swap(stage.scene, dress(stage)) : undefined;
}

export function listRenderModes() {
  const describe = ({ name, description = "", options = [] }: Mode) => ({
    name,
    description,
    options,
  });
  return { active: active.name, modes: [...modes.values()].map(describe) };
}

export async function setRenderMode(asked: { name: string; options?: Record<string, boolean> }) {
  const { screen } = shown();
  const mode = modes.get(asked.name.toLowerCase());
  if (!mode) {
    const names = [...modes.values()].map(({ name }) => name).join(", ");
    throw new Failure("unknown_render_mode", `There is no mode "${asked.name}". Modes: ${names}.`);
  }
  const unknown = Object.keys(asked.options ?? {}).find((it) => !mode.options?.includes(it));
  if (unknown) throw new Failure("bad_request", `${mode.name} has no option "${unknown}".`);
  await active.exit?.();
  active = DEFAULT;
  try {
    await mode.enter(asked.options ?? {});
    await screen.nextFrame();
  } catch (error) {
    await mode.exit?.();
    throw error;
  }
  active = mode;
  return { active: mode.name };
}
