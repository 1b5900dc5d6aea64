// `set_light`.

import { Failure } from "./failure.ts";
import { readProperties, type Values, writeProperties } from "./properties.ts";
import { label, lasting, select, type Selector } from "./select.ts";
import { type Node, triple, type Triple, vector } from "./three.ts";

const NAMES = {
  color: "color",
  ground_color: "groundColor",
  intensity: "intensity",
  distance: "distance",
  decay: "decay",
  angle: "angle",
  penumbra: "penumbra",
};
const WITH_SHADOW = { ...NAMES, cast_shadow: "castShadow" };

type Light = Node & { target?: Node; shadow?: object };

function namesFor(light: Light): typeof NAMES {
  return light.shadow ? WITH_SHADOW : NAMES;
}

/** Apps often aim a light by making a mesh, a model or the camera its target. */
function isOnlyAPoint(target: Node & { isCamera?: boolean }): boolean {
  return !target.material && !target.isLight && !target.isCamera && target.children.length === 0;
}

export function describeLight(light: Light): Values | undefined {
  if (!light.isLight) return undefined;
  const target = light.target && triple(light.target.getWorldPosition(vector(light)));
  return { ...readProperties(light, namesFor(light)), target };
}

export async function setLight(asked: Selector & Values & { target?: Triple }) {
  const light: Light = select(asked);
  if (!light.isLight)
    throw new Failure("bad_request", `${label(light)} is a ${light.type}, not a light.`);
  if (asked.target && light.target && !isOnlyAPoint(light.target)) {
    const follows = `${label(light)} follows ${label(light.target)}, which would move too`;
    throw new Failure(
      "bad_request",
      `${follows}. Leave \`target\` out, or use set_object on that.`,
    );
  }
  const fields = writeProperties(light, namesFor(light), asked);
  if (asked.target && light.target) {
    const { position, parent } = light.target;
    position.set(...asked.target);
    parent?.worldToLocal(position);
    // A target is often outside the scene, where nothing else updates it.
    light.target.updateMatrixWorld();
    fields.push("target");
  }
  const { uuid, name, type } = light;
  const state = await lasting(fields, () => ({ uuid, name, type, ...describeLight(light) }));
  for (const field of [...Object.keys(WITH_SHADOW), "target"])
    if (field in asked && !fields.includes(field)) state.notes.push(`A ${type} has no ${field}.`);
  return state;
}
