// The camera, as an orbit around a target: that of its controls, or else a point ahead of it.

import { controlsOf, shown } from "./app.ts";
import { sphereOf } from "./bounds.ts";
import { select, type Selector } from "./select.ts";
import {
  type Camera,
  clearColor,
  type Color,
  hex,
  rounded,
  swap,
  triple,
  type Triple,
  vector,
  type Vector3,
} from "./three.ts";

const RADIANS = Math.PI / 180;
/** Straight above its target, a camera has no orientation. */
const MAX_TILT = 89.999;
/** Where controls set no limits, `zoom` spans these multiples of the first view's distance. */
const NEAREST = 0.1;
const FARTHEST = 5;

interface Orbit {
  target: Vector3;
  tilt: number;
  orientation: number;
  distance: number;
}

interface Changes {
  tilt?: number;
  orientation?: number;
  zoom?: number;
  distance?: number;
  fov?: number;
  target?: Triple;
  position?: Triple;
}

const focusDistances = new WeakMap<Camera, number>();
const firstRanges = new WeakMap<Camera, number>();

function eyeOf(camera: Camera): Vector3 {
  return camera.getWorldPosition(vector(camera));
}

function targetOf(camera: Camera): Vector3 {
  const controls = controlsOf(camera);
  if (controls) return controls.target.clone();
  const eye = eyeOf(camera);
  const forward = camera.getWorldDirection(vector(camera));
  const toOrigin = -eye.dot(forward);
  const distance = focusDistances.get(camera) ?? (toOrigin > camera.near ? toOrigin : 10);
  return eye.addScaledVector(forward, distance);
}

/** Turns the camera's `up` into the y axis. */
function uprighting(camera: Camera): Camera["quaternion"] {
  const up = camera.up.clone().normalize();
  return camera.quaternion.clone().setFromUnitVectors(up, vector(camera, [0, 1, 0]));
}

function orbitOf(camera: Camera): Orbit {
  const target = targetOf(camera);
  const { x, y, z } = eyeOf(camera).sub(target).applyQuaternion(uprighting(camera));
  return {
    target,
    tilt: Math.atan2(y, Math.hypot(x, z)) / RADIANS,
    orientation: Math.atan2(x, z) / RADIANS,
    distance: Math.hypot(x, y, z),
  };
}

/** How far out the view is. Distance does nothing for an orthographic camera, so its zoom counts. */
function rangeOf(camera: Camera): { now: number; near: number; far: number } {
  const controls = controlsOf(camera);
  const [now, near, far] = camera.isOrthographicCamera
    ? [camera.zoom, controls?.maxZoom, controls?.minZoom].map((zoom) => 1 / (zoom ?? NaN))
    : [orbitOf(camera).distance, controls?.minDistance, controls?.maxDistance];
  const start = firstRanges.get(camera) ?? (now || 1);
  firstRanges.set(camera, start);
  const orElse = (limit: number | undefined, factor: number): number =>
    limit && Number.isFinite(limit) ? limit : start * factor;
  return { now: now!, near: orElse(near, NEAREST), far: orElse(far, FARTHEST) };
}

function place(camera: Camera, eye: Vector3, target: Vector3): void {
  const controls = controlsOf(camera);
  if (controls?.enableDamping) {
    // Spends the momentum of an earlier drag, which would carry the camera on.
    const restore = swap(controls, { enableDamping: false });
    controls.update();
    restore();
  }
  focusDistances.set(camera, eye.distanceTo(target));
  camera.position.copy(eye);
  camera.parent?.worldToLocal(camera.position);
  camera.lookAt(target);
  controls?.target.copy(target);
  controls?.update();
  camera.updateMatrix();
}

function placeInOrbit(camera: Camera, { target, tilt, orientation, distance }: Orbit): void {
  const up = Math.max(-MAX_TILT, Math.min(tilt, MAX_TILT)) * RADIANS;
  const around = orientation * RADIANS;
  const level = Math.cos(up);
  const offset = vector(camera, [Math.sin(around) * level, Math.sin(up), Math.cos(around) * level]);
  offset.applyQuaternion(uprighting(camera).conjugate()).multiplyScalar(distance);
  place(camera, offset.add(target), target);
}

export function getCamera() {
  const { camera, scene, screen } = shown();
  const { target, tilt, orientation, distance } = orbitOf(camera);
  const { now, near, far } = rangeOf(camera);
  const orbit = {
    tilt: rounded(tilt),
    orientation: rounded(orientation),
    azimuth: 0,
    zoom: rounded(Math.max(0, Math.min((far - now) / (far - near) || 0, 1))),
    min_zoom: rounded(near),
    max_zoom: rounded(far),
    distance: rounded(distance),
    target: triple(target),
  };
  const background = hex((scene as { background?: Color }).background);
  return {
    position: triple(eyeOf(camera)),
    fov: camera.fov,
    near: camera.near,
    far: camera.far,
    clear_color: background ?? hex(clearColor(screen.renderer)),
    clear_alpha: background ? 1 : screen.renderer.getClearAlpha(),
    [controlsOf(camera) ? "controller" : "view"]: orbit,
  };
}

export async function setCamera(asked: Changes) {
  const { camera, screen } = shown();
  const { near, far } = rangeOf(camera);
  const orbit = orbitOf(camera);
  const target = asked.target ? vector(camera, asked.target) : orbit.target;
  if (asked.zoom !== undefined) {
    const range = far - asked.zoom * (far - near);
    if (camera.isOrthographicCamera) camera.zoom = 1 / range;
    else orbit.distance = range;
  }
  if (asked.position) place(camera, vector(camera, asked.position), target);
  else if (["tilt", "orientation", "zoom", "distance", "target"].some((it) => it in asked))
    placeInOrbit(camera, { ...orbit, ...asked, target });
  if (camera.fov !== undefined) camera.fov = asked.fov ?? camera.fov;
  if ("fov" in asked || "zoom" in asked) camera.updateProjectionMatrix();
  if (screen.isRunning || Object.keys(asked).length > 0) await screen.nextFrame();
  return { ...getCamera(), changed: Object.keys(asked) };
}

export async function frameObject(asked: Selector & { scale?: number }) {
  const { camera, screen } = shown();
  const { centre, radius } = sphereOf(select(asked));
  const orbit = { ...orbitOf(camera), target: centre };
  const fitted = radius / (asked.scale ?? 1);
  rangeOf(camera);
  if (camera.isOrthographicCamera) {
    camera.zoom = Math.min(camera.right - camera.left, camera.top - camera.bottom) / (2 * fitted);
    camera.updateProjectionMatrix();
    orbit.distance = Math.max(orbit.distance, radius + camera.near);
  } else {
    const { 0: across, 5: down } = camera.projectionMatrix.elements;
    orbit.distance = fitted / Math.sin(Math.atan(1 / Math.max(across, down)));
  }
  placeInOrbit(camera, orbit);
  await screen.nextFrame();
  const { distance } = orbitOf(camera);
  const isClipped = distance + radius > camera.far || distance < camera.near;
  const notes = isClipped ? ["The camera's near or far plane cuts the object off."] : [];
  return { ...getCamera(), changed: ["framed"], notes };
}
