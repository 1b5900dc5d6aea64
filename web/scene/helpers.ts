// Debug helpers. They are drawn on a canvas over the app's, so they stay out of its scene, its
// raycasts and its effects, and nothing hides them.

import { mainScreen, type Shown, shown, shownOn } from "./app.ts";
import { boundsOf } from "./bounds.ts";
import { Failure } from "./failure.ts";
import { label, select, type Selector } from "./select.ts";
import { type Camera, type Node, type Triple, vector, type Vector3 } from "./three.ts";

const MAX_HELPERS = 1000;
const CIRCLE_SEGMENTS = 48;
const PLANE_CELLS = 4;
const LINE_PIXELS = 2;
const LABEL_PIXELS = 16;

type Segment = [Triple, Triple];

interface Helper {
  color: string;
  segments: Segment[];
  label?: { text: string; at: Triple; size: number };
  /** Set for a helper that belongs to one scene. */
  scene?: Node;
}

interface Drawing {
  shape: string;
  position?: Triple;
  size?: number;
  color?: number | string;
  object?: Selector;
  text?: string;
}

const helpers = new Map<string, Helper>();
let made = 0;
let overlay: HTMLCanvasElement | undefined;

/** Each of the three rotations of `[a, b, c]`, to say a thing once for all axes. */
function aroundAxes(segments: Segment[]): Segment[] {
  const turn = (point: Triple, by: number) => point.map((_, at) => point[(at + by) % 3]) as Triple;
  return [0, 1, 2].flatMap((by) => segments.map(([a, b]): Segment => [turn(a, by), turn(b, by)]));
}

function times(count: number, make: (index: number) => Segment): Segment[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

const CUBE = aroundAxes(
  times(4, (corner) => {
    const [y, z] = [(corner & 1) - 0.5, (corner >> 1) - 0.5];
    return [-0.5, 0.5].map((x) => [x, y, z]) as Segment;
  }),
);
const SPHERE = aroundAxes(
  times(CIRCLE_SEGMENTS, (index) => {
    const angles = [index, index + 1].map((it) => (it / CIRCLE_SEGMENTS) * 2 * Math.PI);
    return angles.map((angle) => [Math.cos(angle), Math.sin(angle), 0]) as Segment;
  }),
);
const PLANE = times(2 * (PLANE_CELLS + 1), (index) => {
  const at = (index >> 1) / PLANE_CELLS - 0.5;
  return [-0.5, 0.5].map((end) => (index & 1 ? [at, end, 0] : [end, at, 0])) as Segment;
});
const SHAPES: Record<string, Segment[]> = {
  cube: CUBE,
  sphere: SPHERE,
  math_sphere: SPHERE,
  plane: PLANE,
};

function placed(shape: Segment[], centre: Triple, size: Triple): Segment[] {
  const move = (point: Triple) => point.map((it, axis) => centre[axis]! + it * size[axis]!);
  return shape.map((segment) => segment.map(move) as Segment);
}

function build({ shape, position = [0, 0, 0], size = 1, ...asked }: Drawing): Helper {
  const { scene } = shown();
  const given = asked.color ?? (shape === "bounding_box" ? 0xffff00 : 0xff0000);
  const color = typeof given === "number" ? `#${given.toString(16).padStart(6, "0")}` : given;
  if (!CSS.supports("color", color)) throw new Failure("bad_request", `"${color}" is no colour.`);
  if (shape === "bounding_box") {
    const object = select(asked.object ?? {});
    const box = boundsOf(object);
    if (!box) throw new Failure("bad_request", `${label(object)} has no geometry to bound.`);
    const [centre, sides] = [box.getCenter(vector(scene)), box.getSize(vector(scene))];
    return { color, scene, segments: placed(CUBE, centre.toArray(), sides.toArray()) };
  }
  const outline = SHAPES[shape];
  if (!outline) return { color, segments: [], label: { text: asked.text!, at: position, size } };
  const segments = placed(outline, position, [size, size, size]);
  return { color, segments, scene: shape === "math_sphere" ? scene : undefined };
}

/** Paints the helpers as the camera sees them, with `scale` pixels to a CSS pixel. */
export function paintHelpers(pen: CanvasRenderingContext2D, stage: Shown, scale: number): void {
  const { camera, scene } = stage;
  const { width, height } = pen.canvas;
  const onCanvas = (seen: Vector3): [number, number] => {
    const { x, y } = seen.applyMatrix4(camera.projectionMatrix);
    return [((x + 1) * width) / 2, ((1 - y) * height) / 2];
  };
  for (const helper of helpers.values()) {
    if (helper.scene && helper.scene !== scene) continue;
    pen.strokeStyle = pen.fillStyle = helper.color;
    pen.lineWidth = LINE_PIXELS * scale;
    pen.beginPath();
    for (const segment of helper.segments) {
      const ends = inFront(camera, segment);
      if (!ends) continue;
      pen.moveTo(...onCanvas(ends[0]));
      pen.lineTo(...onCanvas(ends[1]));
    }
    pen.stroke();
    const anchor = helper.label && inFront(camera, [helper.label.at, helper.label.at]);
    if (!helper.label || !anchor) continue;
    const at = onCanvas(anchor[0]);
    pen.font = `bold ${LABEL_PIXELS * helper.label.size * scale}px sans-serif`;
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", strokeStyle: "black" });
    pen.strokeText(helper.label.text, ...at);
    pen.fillText(helper.label.text, ...at);
  }
}

/** The part of a segment that is beyond the near plane, in the camera's space. */
function inFront(camera: Camera, segment: Segment): [Vector3, Vector3] | undefined {
  const [far, near] = segment
    .map((point) => vector(camera, point).applyMatrix4(camera.matrixWorldInverse))
    .sort((a, b) => a.z - b.z) as [Vector3, Vector3];
  const plane = -camera.near;
  if (far.z > plane) return undefined;
  return [far, near.z > plane ? near.lerp(far, (plane - near.z) / (far.z - near.z)) : near];
}

export function refreshOverlay(): void {
  const stage = helpers.size > 0 && shownOn(mainScreen());
  if (!stage) return overlay?.remove();
  const { canvas } = stage.screen;
  const { left, top, width, height } = canvas.getBoundingClientRect();
  overlay ??= document.createElement("canvas");
  overlay.style.cssText = `all:initial;position:fixed;pointer-events:none;z-index:2147483647;
    left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
  if (!overlay.isConnected) document.documentElement.append(overlay);
  // Setting the size clears it.
  overlay.width = width * devicePixelRatio;
  overlay.height = height * devicePixelRatio;
  paintHelpers(overlay.getContext("2d")!, stage, devicePixelRatio);
}

export function debugDraw(asked: Drawing) {
  if (helpers.size >= MAX_HELPERS)
    throw new Failure("bad_request", `There are ${MAX_HELPERS} helpers already, the most allowed.`);
  const id = `helper-${++made}`;
  helpers.set(id, build(asked));
  refreshOverlay();
  const notes = asked.shape === "sdf_text" ? ["Only OHZI has SDF text; this is a label."] : [];
  return { id, shape: asked.shape, helpers: helpers.size, notes };
}

export function debugClear({ id }: { id?: string }) {
  const before = helpers.size;
  if (id === undefined) helpers.clear();
  else if (!helpers.delete(id)) throw new Failure("not_found", `There is no helper "${id}".`);
  refreshOverlay();
  return { removed: before - helpers.size, helpers: helpers.size };
}
