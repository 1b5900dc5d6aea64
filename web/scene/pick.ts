// `scene_pick`: what is at a pixel.

import type { Intersection, Raycaster, Sphere } from "three";
import { shown } from "./app.ts";
import { Failure } from "./failure.ts";
import { materialType } from "./graph.ts";
import { backdrop } from "./pixels.ts";
import { type Space, toCanvas } from "./pointer.ts";
import { label } from "./select.ts";
import {
  type Camera,
  materialsOf,
  type Node,
  rounded,
  triple,
  vector,
  type Vector3,
  walk,
} from "./three.ts";

/** How near a line or a point must be, as a share of the view's height. */
const REACH = 0.01;

interface Bounded {
  boundingSphere: Sphere | null;
}

/** What objects ask of a Raycaster's ray. The real class cannot be borrowed from anything. */
class Ray {
  constructor(
    readonly origin: Vector3,
    readonly direction: Vector3,
  ) {}

  at(distance: number, point: Vector3): Vector3 {
    return point.copy(this.origin).addScaledVector(this.direction, distance);
  }

  intersectsSphere({ center, radius }: Sphere): boolean {
    const nearest = center.clone();
    const along = Math.max(nearest.sub(this.origin).dot(this.direction), 0);
    return this.at(along, nearest).distanceTo(center) <= radius;
  }

  intersectTriangle(a: Vector3, b: Vector3, c: Vector3, _cull: boolean, point: Vector3) {
    const normal = b.clone().sub(a).cross(c.clone().sub(a));
    const distance = a.clone().sub(this.origin).dot(normal) / this.direction.dot(normal);
    this.at(distance, point);
    const isInside = (from: Vector3, to: Vector3): boolean =>
      to.clone().sub(from).cross(point.clone().sub(from)).dot(normal) >= 0;
    return distance >= 0 && isInside(a, b) && isInside(b, c) && isInside(c, a) ? point : null;
  }
}

function rayThrough(camera: Camera, x: number, y: number): Ray {
  const eye = camera.getWorldPosition(vector(camera));
  const point = vector(camera, [x, y, 0.5]).unproject(camera);
  if (!camera.isOrthographicCamera) return new Ray(eye, point.sub(eye).normalize());
  const forward = camera.getWorldDirection(vector(camera));
  const behind = eye.sub(point).dot(forward) + camera.near;
  return new Ray(point.addScaledVector(forward, behind), forward);
}

/**
 * A raycast measures a sphere once and trusts it ever after. What is never culled may have left its
 * sphere, and the app's own raycasts must not inherit ours. Returns what puts the app's back.
 */
function forgetBounds(node: Node): () => void {
  const owners = node.frustumCulled ? [] : [node, node.geometry];
  const bounded = owners.filter((it) => it && "boundingSphere" in it) as Bounded[];
  const spheres = bounded.map(({ boundingSphere }) => boundingSphere);
  for (const it of bounded) it.boundingSphere = null;
  return () => bounded.forEach((it, at) => (it.boundingSphere = spheres[at] ?? null));
}

function cast(scene: Node, camera: Camera, ray: Ray): { hits: Intersection[]; skipped: Node[] } {
  const params = { Mesh: {}, Line: { threshold: 0 }, Points: { threshold: 0 } };
  const near = camera.isOrthographicCamera ? 0 : camera.near;
  const raycaster = { ray, camera, near, far: Infinity, layers: camera.layers, params };
  const viewHeight = 2 / camera.projectionMatrix.elements[5];
  const centre = vector(camera);
  const hits: Intersection[] = [];
  const skipped: Node[] = [];
  walk(scene, (node) => {
    if (!node.visible) return false;
    if (!node.layers.test(camera.layers) || !materialsOf(node).some((it) => it.visible))
      return true;
    const away = centre.setFromMatrixPosition(node.matrixWorld).distanceTo(ray.origin);
    const reach = REACH * viewHeight * (camera.isOrthographicCamera ? 1 : away);
    params.Line.threshold = params.Points.threshold = reach;
    const restore = forgetBounds(node);
    try {
      node.raycast(raycaster as unknown as Raycaster, hits);
    } catch {
      skipped.push(node);
    }
    restore();
    return true;
  });
  return { hits: hits.sort((a, b) => a.distance - b.distance), skipped };
}

function describe({ object, distance, point, face, instanceId }: Intersection) {
  return {
    uuid: object.uuid,
    name: object.name,
    type: object.type,
    parent: object.parent && label(object.parent),
    material: materialType(object as Node),
    instance: instanceId,
    distance: rounded(distance),
    point: triple(point),
    normal:
      face && instanceId === undefined
        ? triple(face.normal.clone().transformDirection(object.matrixWorld))
        : undefined,
  };
}

export function pick(asked: { x: number; y: number; space?: Space; limit: number }) {
  const { screen } = shown();
  const { canvas } = screen;
  const box = canvas.getBoundingClientRect();
  const [x, y] = toCanvas([asked.x, asked.y], asked.space);
  const [across, down] = [x / box.width, y / box.height];
  if (!(across >= 0 && across <= 1 && down >= 0 && down <= 1))
    throw new Failure("bad_request", `${x}, ${y} is off the ${box.width}×${box.height} canvas.`);
  return screen.onPicture(() => {
    const { scene, camera } = shown();
    const pen = backdrop(canvas, 1, 1);
    const pixel = (share: number, size: number) => Math.min(Math.floor(share * size), size - 1);
    pen.drawImage(canvas, -pixel(across, canvas.width), -pixel(down, canvas.height));
    const channels = [...pen.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    const { hits, skipped } = cast(scene, camera, rayThrough(camera, across * 2 - 1, 1 - down * 2));
    const seen = new Set<string>();
    const nearestOfEach = hits.filter(({ object, instanceId }) => {
      const key = `${object.id} ${instanceId}`;
      return !seen.has(key) && seen.add(key);
    });
    return {
      color: `#${channels.map((it) => it.toString(16).padStart(2, "0")).join("")}`,
      hits: nearestOfEach.slice(0, asked.limit).map(describe),
      notes: skipped.slice(0, 5).map((it) => `${label(it)} (${it.type}) could not be tested.`),
    };
  });
}
