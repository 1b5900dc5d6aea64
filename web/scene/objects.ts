// `get_object` and `set_object`.

import { boundsOf } from "./bounds.ts";
import { materialType } from "./graph.ts";
import { describeLight } from "./lights.ts";
import { label, lasting, select, type Selector } from "./select.ts";
import { type Node, triple, vector } from "./three.ts";

const TRANSFORMS = ["position", "rotation", "scale"] as const;
const AXES = ["x", "y", "z"] as const;

type Changes = Partial<Record<(typeof TRANSFORMS)[number], number[]>> & { visible?: boolean };

function detail(node: Node) {
  return {
    uuid: node.uuid,
    name: node.name,
    type: node.type,
    parent: node.parent && label(node.parent),
    children: node.children.length,
    visible: node.visible,
    position: triple(node.position),
    rotation: triple(node.rotation),
    scale: triple(node.scale),
    world_position: triple(node.getWorldPosition(vector(node))),
    material: materialType(node),
    vertices: node.geometry?.attributes?.position?.count,
    light: describeLight(node),
  };
}

export function getObject(selector: Selector) {
  const node = select(selector);
  const box = boundsOf(node);
  return { ...detail(node), bounds: box && { min: triple(box.min), max: triple(box.max) } };
}

export function setObject(asked: Selector & Changes) {
  const node = select(asked);
  const transforms = TRANSFORMS.filter((field) => asked[field]);
  for (const field of transforms)
    asked[field]!.forEach((value, axis) => (node[field][AXES[axis]!] = value));
  // An object with `matrixAutoUpdate` off would stay where it was.
  if (transforms.length > 0) node.updateMatrix();
  node.visible = asked.visible ?? node.visible;
  const fields = [...transforms, ...("visible" in asked ? ["visible"] : [])];
  return lasting(fields, () => detail(node), asked);
}
