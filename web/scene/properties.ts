// Reads and writes the properties of materials and lights, by a table of their names on the wire.

import { type Color, hex, rounded } from "./three.ts";

/** From the name on the wire to the name in three.js. */
export type Names = Record<string, string>;
export type Values = Record<string, unknown>;

export function readProperties(owner: object, names: Names): Values {
  const values: Values = {};
  for (const [field, key] of Object.entries(names)) {
    const value = (owner as Values)[key];
    if (typeof value === "number") values[field] = rounded(value);
    else values[field] = typeof value === "boolean" ? value : hex(value as Color);
  }
  return values;
}

/** Returns the fields that `owner` has, and so took. */
export function writeProperties(owner: object, names: Names, asked: Values): string[] {
  const present = readProperties(owner, names);
  const fields = Object.keys(names).filter((it) => it in asked && present[it] !== undefined);
  for (const field of fields) {
    const [key, value] = [names[field]!, asked[field]];
    if (typeof value === "string") ((owner as Values)[key] as Color).set(value);
    else (owner as Values)[key] = value;
  }
  return fields;
}
