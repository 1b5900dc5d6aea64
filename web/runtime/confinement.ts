// What a block that an agent wrote during a show may touch: what it held before, and no more.
import { Refusal } from "./problems.ts";
import { current, guardClaims, owner, runs, type Run } from "./runs.ts";
import { stock } from "./shaders.ts";

/** Any block may make these claims, as long as it takes them from no other. */
const UNOWNED = /^(knob|function|source-function):|^setting:(afterU|u)pdate$|^audio:onBeat$/;

function label(key: string, value?: string): string {
  return value === undefined ? key : `${key}=${value}`;
}

/** The claims of `run` that are in force. */
export function holds(run: Run): string[] {
  const keys = [...run.claims.keys()].filter((key) => owner(key) === run);
  return keys.map((key) => label(key, run.values.get(key)));
}

function isFree(key: string): boolean {
  const name = key.slice(key.indexOf(":") + 1);
  const isEarlier = (run: Run): boolean => run.block.serial < current.block.serial;
  return (
    UNOWNED.test(key) &&
    !(key.includes("function:") && stock.has(name)) &&
    ![...runs.values()].some((run) => isEarlier(run) && run.claims.has(key))
  );
}

function inWords(key: string): string {
  const [kind = "", name] = key.split(/:(.*)/s);
  const words: Record<string, string> = {
    output: `draw to ${name}`,
    view: "change what is shown",
    size: "change the size",
    setting: `change ${name}`,
    source: `change ${name}`,
    audio: "change how sound is heard",
    knob: `take over the knob ${name}`,
    "knob-position": `move the knob ${name}`,
  };
  return words[kind] ?? `redefine ${name}`;
}

/** Throws unless the current block may make this claim. */
export function permit(key: string, value?: string): void {
  const { confined } = current.block;
  if (!confined || confined.includes(label(key, value)) || isFree(key)) return;
  throw new Refusal({ kind: "locked", message: `the block may not ${inWords(key)}` });
}

export function installConfinement(): void {
  guardClaims(permit);
}
