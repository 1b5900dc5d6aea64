// `set_material`.

import { shown } from "./app.ts";
import { Failure } from "./failure.ts";
import { readProperties, type Values, writeProperties } from "./properties.ts";
import { label, lasting, select, type Selector } from "./select.ts";
import { type Material, materialsOf, type Node, walk } from "./three.ts";

const NAMES = {
  color: "color",
  roughness: "roughness",
  metalness: "metalness",
  emissive: "emissive",
  emissive_intensity: "emissiveIntensity",
  opacity: "opacity",
  transparent: "transparent",
  wireframe: "wireframe",
};
const MAX_LISTED = 16;

export function describeMaterial(material: Material): Values {
  const { uuid, name, type } = material;
  return { uuid, name, type, ...readProperties(material, NAMES) };
}

function paint(material: Material, asked: Values): string[] {
  const wasTransparent = material.transparent;
  const implied = Number(asked.opacity) < 1 ? { transparent: true } : {};
  const fields = writeProperties(material, NAMES, { ...implied, ...asked });
  // Opaque materials are compiled without alpha.
  if (material.transparent !== wasTransparent) material.needsUpdate = true;
  return fields;
}

/** An object with no material of its own, such as a model's root, stands for all under it. */
export async function setMaterial(asked: Selector & Values) {
  const target = select(asked);
  const meshes = new Set<Node>();
  walk(target, (node) => {
    if (node.material) meshes.add(node);
    return !target.material;
  });
  const users = new Map([...meshes].flatMap(materialsOf).map((material) => [material, 0]));
  if (users.size === 0)
    throw new Failure("not_found", `${label(target)} has no material, nor has anything under it.`);
  let shared = false;
  walk(shown().scene, (node) => {
    for (const material of materialsOf(node).filter((it) => users.has(it))) {
      users.set(material, users.get(material)! + 1);
      shared ||= !meshes.has(node);
    }
  });

  const materials = [...users.keys()];
  const fields = [...new Set(materials.flatMap((material) => paint(material, asked)))];
  const columns = (): Values => {
    const states = materials.map(describeMaterial);
    return Object.fromEntries(fields.map((field) => [field, states.map((it) => it[field])]));
  };
  const outcome = fields.length > 0 ? await lasting(fields, columns) : undefined;
  const lacking = Object.keys(NAMES).filter((field) => field in asked && !fields.includes(field));
  const notes = [...(outcome?.notes ?? []), ...lacking.map((it) => `No material here has ${it}.`)];
  if (shared) notes.push("Other objects share a material with this one, and change with it.");
  if (users.size > MAX_LISTED) notes.push(`${users.size - MAX_LISTED} materials are not listed.`);
  return {
    target: label(target),
    meshes: meshes.size,
    materials: materials
      .slice(0, MAX_LISTED)
      .map((it) => ({ ...describeMaterial(it), users: users.get(it) })),
    shared,
    changed: outcome?.changed ?? [],
    ignored: outcome?.ignored,
    notes,
  };
}
