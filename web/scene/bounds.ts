// World-space bounding boxes.

import type { InstancedMesh } from "three";
import { type Box3, type Node, vector, type Vector3, walk } from "./three.ts";

interface Bounded {
  boundingBox: Box3 | null;
  computeBoundingBox(): void;
}

/** Measures afresh, and leaves no box behind that the app would trust after its vertices moved. */
function measure(bounded: Bounded): Box3 {
  const cached = bounded.boundingBox;
  bounded.boundingBox = null;
  bounded.computeBoundingBox();
  const box = bounded.boundingBox!;
  bounded.boundingBox = cached;
  return box;
}

/** The box around all that is drawn of `root`, which counts as visible itself. */
export function boundsOf(root: Node): Box3 | undefined {
  root.updateWorldMatrix(true, true);
  const measured = new Map<Bounded, Box3>();
  let all: Box3 | undefined;
  let part: Box3 | undefined;
  walk(root, (node) => {
    if (!node.visible && node !== root) return false;
    if (!node.geometry?.attributes?.position) return true;
    const measuresItself = "computeBoundingBox" in node;
    const bounded = (measuresItself ? node : node.geometry) as Bounded;
    const local = measured.get(bounded) ?? measure(bounded);
    measured.set(bounded, local);
    all ??= local.clone().makeEmpty();
    part ??= local.clone();
    const instanced = node as unknown as InstancedMesh;
    if (instanced.isInstancedMesh && !measuresItself) {
      const matrix = node.matrixWorld.clone();
      for (let index = 0; index < instanced.count; index++) {
        instanced.getMatrixAt(index, matrix);
        all.union(part.copy(local).applyMatrix4(matrix.premultiply(node.matrixWorld)));
      }
    } else all.union(part.copy(local).applyMatrix4(node.matrixWorld));
    return true;
  });
  return all && !all.isEmpty() ? all : undefined;
}

/** A sphere around the object. One with no geometry, such as a light, gets a radius of 1. */
export function sphereOf(root: Node): { centre: Vector3; radius: number } {
  const box = boundsOf(root);
  if (!box) return { centre: root.getWorldPosition(vector(root)), radius: 1 };
  return { centre: box.getCenter(vector(root)), radius: box.max.distanceTo(box.min) / 2 || 1 };
}
