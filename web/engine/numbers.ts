// Marks the numbers that a person typed, so that the engine can lift them out of the shader.
//
// hydra-synth never ends a number with a 0 after its point, so that is the mark: `10.0` and `0.50`
// were typed, and `10.` and `0.5` are defaults. `glsl/numbers.rs` reads it.
import type { Chain, Step } from "hydra-synth";
import { isChain } from "../runtime/arguments.ts";
import { stock } from "../runtime/shaders.ts";

/**
 * A driver that knows a number can drop a NaN with the work that it undoes, as in `x * 0`,
 * `mix(x, y, 1)` and `pow(x, 2)`. Where that may happen, lifting it would change the picture.
 */
function mayDropNaN({ name, transform }: Step, index: number, value: number): boolean {
  if (transform.glsl.includes("pow(")) return true;
  if (value !== 0 && value !== 1) return false;
  const isStockSource = stock.get(name) === transform && transform.type === "src";
  const scalesCoordinates = ["frequency", "scale"].includes(transform.inputs[index]?.name ?? "");
  return !isStockSource || (value === 0 && scalesCoordinates);
}

function marked(value: number): string | number {
  const text = String(value);
  if (!/^-?[\d.]+$/.test(text)) return value;
  return text.includes(".") ? `${text}0` : `${text}.0`;
}

function mark(chain: Chain, originals: Map<Step, unknown[]>): void {
  for (const step of chain.transforms) {
    if (originals.has(step)) continue;
    originals.set(step, step.userArgs);
    step.userArgs = step.userArgs.map((value, index) => {
      if (isChain(value)) mark(value, originals);
      const isFloat = typeof value === "number" && step.transform.inputs[index]?.type === "float";
      return isFloat && !mayDropNaN(step, index, value) ? marked(value) : value;
    });
  }
}

/** `chains` is the prototype of all chains. */
export function markTypedNumbers(chains: Chain): void {
  const { glsl, compile } = chains;
  chains.glsl = function (output) {
    const originals = new Map<Step, unknown[]>();
    try {
      // An extension that compiles chains itself expects numbers.
      if (this.compile === compile) mark(this, originals);
      return glsl.call(this, output);
    } finally {
      for (const [step, userArgs] of originals) step.userArgs = userArgs;
    }
  };
}
