// Reading the scene graph: `inspect_scene`, and the snapshot that the deck compares.

import { shown } from "./app.ts";
import { describeLight } from "./lights.ts";
import { describeMaterial } from "./materials.ts";
import { type Material, materialsOf, type Node, triple, walk } from "./three.ts";

interface Summary {
  children?: Summary[];
  truncated?: string;
  [field: string]: unknown;
}

export function materialType({ material }: Node): string | undefined {
  return Array.isArray(material) ? `${material.length} materials` : material?.type;
}

/** Default values are left out. */
function summary(node: Node): Summary {
  const [rotation, scale] = [triple(node.rotation), triple(node.scale)];
  return {
    uuid: node.uuid,
    name: node.name,
    type: node.type,
    position: triple(node.position),
    rotation: rotation.some((it) => it !== 0) ? rotation : undefined,
    scale: scale.some((it) => it !== 1) ? scale : undefined,
    visible: node.visible ? undefined : false,
    material: materialType(node),
    vertices: node.geometry?.attributes?.position?.count,
  };
}

export function inspectScene(asked: { depth: number; max_nodes: number; filter?: string }) {
  const { scene } = shown();
  const filter = asked.filter?.toLowerCase();
  const matches = (text: unknown): boolean => String(text).toLowerCase().includes(filter!);
  const counts = { total: 0, meshes: 0, returned: 0 };
  const kept = new Set<unknown>();
  walk(scene, (node) => {
    counts.total++;
    if (node.isMesh) counts.meshes++;
    if (filter && (matches(node.name) || matches(node.type)))
      for (let it: Node["parent"] = node; it && !kept.has(it); it = it.parent) kept.add(it);
  });

  // Breadth first, so that one crowded group does not hide its siblings.
  const cuts = new Set<string>();
  const root = summary(scene);
  const queue: [Node, Summary, number][] = [[scene, root, 0]];
  for (const [node, described, level] of queue) {
    const children = filter ? node.children.filter((it) => kept.has(it)) : node.children;
    const isDeepest = level >= asked.depth;
    const listed = children.slice(0, isDeepest ? 0 : asked.max_nodes - queue.length);
    for (const child of listed) {
      const entry = summary(child);
      (described.children ??= []).push(entry);
      queue.push([child, entry, level + 1]);
    }
    if (listed.length === children.length) continue;
    const limit = isDeepest ? `depth ${asked.depth}` : `max_nodes ${asked.max_nodes}`;
    described.truncated = `${children.length - listed.length} more children, past ${limit}`;
    cuts.add(`Some objects are past ${limit}. Raise it, or pass a filter.`);
  }
  counts.returned = queue.length;
  const notes = filter && kept.size === 0 ? [`No name or type contains "${asked.filter}".`] : [];
  return { root, counts, truncated: cuts.size > 0, notes: [...notes, ...cuts] };
}

/** Every object and material as `[uuid, parent's row, name, type, other fields as JSON]`. */
export function snapshot() {
  const { scene, camera } = shown();
  const rows: [string, number | null, string, string, string][] = [];
  const rowOf = new Map<unknown, number>();
  const add = (it: Node | Material, parent: unknown, fields: object): void => {
    const state = JSON.stringify({ ...fields, uuid: undefined, name: undefined, type: undefined });
    const row = rowOf.get(parent) ?? null;
    rowOf.set(it, rows.push([it.uuid, row, String(it.name), it.type, state]) - 1);
  };
  const addNode = (node: Node): void => {
    const { fov } = node as { fov?: number };
    add(node, node.parent, { ...summary(node), ...describeLight(node), fov });
    for (const material of materialsOf(node))
      if (!rowOf.has(material)) add(material, node, describeMaterial(material));
  };
  walk(scene, addNode);
  if (!rowOf.has(camera)) addNode(camera as unknown as Node);
  return { rows };
}
