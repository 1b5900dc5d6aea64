// Finding one object, and reporting which changes to it lasted.

import { shown } from "./app.ts";
import { Failure } from "./failure.ts";
import { first, type Node } from "./three.ts";

export interface Selector {
  uuid?: string;
  name?: string;
}

export function select({ uuid, name }: Selector): Node {
  const found = first(shown().scene, (it) => (uuid ? it.uuid === uuid : it.name === name));
  if (found) return found;
  const wanted = uuid ? `uuid "${uuid}"` : `name "${name}"`;
  throw new Failure("not_found", `No object in the scene has the ${wanted}.`);
}

export function label(node: Pick<Node, "name" | "uuid">): string {
  return node.name || node.uuid;
}

/**
 * Lets a frame pass after `fields` were set, and sorts out those that the app set again.
 * Of a vector, only as many axes count as `asked` has.
 */
export async function lasting<T extends object>(fields: string[], read: () => T, asked = {}) {
  const valueIn = (state: T, field: string): string => {
    const [value, given] = [state[field as keyof T], Reflect.get(asked, field)];
    return JSON.stringify(Array.isArray(value) ? value.slice(0, given?.length) : value);
  };
  const set = read();
  await shown().screen.nextFrame();
  const state = read();
  const ignored = fields.filter((field) => valueIn(set, field) !== valueIn(state, field));
  return {
    ...state,
    changed: fields.filter((field) => !ignored.includes(field)),
    ignored: ignored.length > 0 ? ignored : undefined,
    notes: ignored.map((field) => `The app changed ${field} again in the next frame.`),
  };
}
