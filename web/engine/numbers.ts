// Marks the numbers that a person typed, so that the engine can lift them out of the shader.
//
// hydra-synth never ends a number with a 0 after its point, so that is the mark: `10.0` and `0.50`
// were typed, and `10.` and `0.5` are defaults. `glsl/numbers.rs` reads it.
import type { Chain, Step } from "hydra-synth";
import { isChain } from "../runtime/arguments.ts";
import { stock } from "../runtime/shaders.ts";

function marked(value: number): string | number {
  const text = String(value);
  if (!/^-?[\d.]+$/.test(text)) return value;
  return text.includes(".") ? `${text}0` : `${text}.0`;
}

/** A driver that knows of a 0 drops what it multiplies, and with it any division by that 0. */
function mayDivideBy(step: Step, index: number): boolean {
  return stock.get(step.name) !== step.transform || (step.name === "osc" && index === 0);
}

function mark(chain: Chain, originals: Map<Step, unknown[]>): void {
  for (const step of chain.transforms) {
    if (originals.has(step)) continue;
    originals.set(step, step.userArgs);
    step.userArgs = step.userArgs.map((value, index) => {
      if (isChain(value)) mark(value, originals);
      const isFloat = typeof value === "number" && step.transform.inputs[index]?.type === "float";
      return isFloat && !(value === 0 && mayDivideBy(step, index)) ? marked(value) : value;
    });
  }
}

/** `chains` is the prototype of all chains. */
export function markTypedNumbers(chains: Chain): void {
  const { glsl } = chains;
  chains.glsl = function (output) {
    const originals = new Map<Step, unknown[]>();
    try {
      mark(this, originals);
      return glsl.call(this, output);
    } finally {
      for (const [step, userArgs] of originals) step.userArgs = userArgs;
    }
  };
}
