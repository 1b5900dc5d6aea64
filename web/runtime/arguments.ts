// Checks a chain's arguments before Hydra turns them into GLSL, where mistakes are silent.
import type { Chain, Input, Output, Step } from "hydra-synth";
import { callBack } from "./exceptions.ts";
import { describe, fail, Refusal, warn, type Finding } from "./problems.ts";
import { current, enter, runs } from "./runs.ts";
import { hydra } from "./surface.ts";

const MAX_STEPS = 1000;
const LARGEST_FLOAT = 3.4e38;

/** Where each step of each chain was written. */
export const sites = new WeakMap<Step, string>();

/** What a walk over a chain and the chains in its arguments found. */
export interface Survey {
  chains: Set<Chain>;
  steps: Step[];
  reads: Set<Output>;
  /** An argument is pasted into the shader as text. */
  hasText: boolean;
  /** An argument is an array, so the picture may hold still between steps. */
  hasSequence: boolean;
  /** A number may be printed with an exponent. */
  hasExponent: boolean;
}

export function isChain(value: unknown): value is Chain {
  return Array.isArray((value as Chain | undefined)?.transforms);
}

function hasTexture(value: unknown): boolean {
  return typeof (value as { getTexture?: unknown } | undefined)?.getTexture === "function";
}

function about(step: Step, message: string, hint?: string): Finding {
  return { kind: "argument", message, hint, site: sites.get(step), word: step.name };
}

function refuse(step: Step, message: string, hint?: string): never {
  throw new Refusal(about(step, message, hint));
}

const guarded = new WeakSet<object>();

/** Hydra swallows what an argument function throws. This reports it, and uses the default. */
function guard(step: Step, input: Input, argument: (props: unknown) => unknown): unknown {
  if (guarded.has(argument)) return argument;
  const written = current;
  const label = `${step.name}'s ${input.name}`;
  const evaluate = (props: unknown): unknown => {
    const value = argument(props);
    if (Number.isFinite(value)) return value;
    const message = `the function for ${label} returns ${describe(value)}`;
    if (typeof value === "number")
      warn(about(step, message, "Check for a missing value or a division by zero."));
    else
      warn(
        about(
          step,
          `${message}, so the default is used`,
          "Return a number, as in () => Math.sin(time).",
        ),
      );
    return value;
  };
  const wrapper = (props: unknown): unknown => {
    // A chain kept in a global can outlive the run that made it.
    const run = written.ended ? (runs.get(written.block.name) ?? current) : written;
    const before = current;
    const value = callBack(run, () => evaluate(props), sites.get(step));
    enter(before);
    return typeof value === "number" ? value : Number(input.default);
  };
  guarded.add(wrapper);
  return wrapper;
}

function checkNumber(step: Step, input: Input, index: number, survey: Survey): void {
  const value = step.userArgs[index];
  const label = `${step.name}'s ${input.name}`;
  if (typeof value === "function") {
    step.userArgs[index] = guard(step, input, value as (props: unknown) => unknown);
  } else if (Array.isArray(value)) {
    survey.hasSequence = true;
    const bad = value.findIndex(
      (item) => typeof item === "function" || !Number.isFinite(Number(item)),
    );
    if (value.length > 0 && bad < 0) return;
    const message = `the array for ${label} ${bad < 0 ? "is empty" : `holds ${describe(value[bad])}`}`;
    fail({ ...about(step, message, "A sequence holds plain numbers."), tolerable: true });
  } else if (typeof value === "string") {
    survey.hasText = true;
  } else if (isChain(value) || hasTexture(value)) {
    refuse(
      step,
      `${label} takes a number, and got ${describe(value)}`,
      "To vary it across the picture, use a modulate function.",
    );
  } else if (typeof value !== "number" || !(Math.abs(value) <= LARGEST_FLOAT)) {
    refuse(
      step,
      `${label} is ${describe(value)}`,
      "Pass a finite number, an array of numbers, or a function.",
    );
  }
}

function checkTexture(step: Step, input: Input, value: unknown): void {
  if (hasTexture(value) || (isChain(value) && input.type === "vec4")) return;
  const got = value === undefined ? "none" : describe(value);
  const example =
    input.type === "vec4"
      ? `.${step.name}(noise()) or .${step.name}(o1)`
      : `${step.name}(o0) or ${step.name}(s0)`;
  const hint =
    typeof value === "function"
      ? `Call it: a transform needs its (), as in ${example}.`
      : isChain(value)
        ? "Send the chain to an output first, and pass that output."
        : `Pass one, as in ${example}.`;
  refuse(step, `${step.name} needs a texture, and got ${got}`, hint);
}

function checkStep(step: Step, survey: Survey, within: Chain[]): void {
  step.transform.inputs.forEach((input, index) => {
    const given = index < step.userArgs.length;
    const value = given ? step.userArgs[index] : input.default;
    const isTexture = input.type === "vec4" || input.type === "sampler2D";
    if (isTexture && (given || value === undefined || value === null || Number.isNaN(value))) {
      checkTexture(step, input, given ? value : undefined);
    } else if (given && input.type === "float") {
      checkNumber(step, input, index, survey);
    } else if (value === undefined || value === null) {
      refuse(
        step,
        `${step.name}'s ${input.name} has no value`,
        "Pass one, or give the input a default.",
      );
    }
    if (
      typeof value === "number"
        ? String(value).includes("e")
        : input.type.startsWith("vec") && Array.isArray(value)
    ) {
      survey.hasExponent = true;
    }
    if (isChain(value)) {
      if (within.includes(value)) {
        const hint =
          "Transforms change the chain they are called on. Use a function that makes a new chain each time.";
        refuse(step, `${step.name} was given the chain that it is part of`, hint);
      }
      walk(value, survey, within);
    } else if (hydra.o.includes(value as Output)) {
      survey.reads.add(value as Output);
    }
  });
}

function walk(chain: Chain, survey: Survey, within: Chain[]): void {
  survey.chains.add(chain);
  within.push(chain);
  for (const step of chain.transforms) {
    if (survey.steps.push(step) > MAX_STEPS) {
      refuse(
        step,
        `the chain has more than ${MAX_STEPS} transforms`,
        "Draw a part to another output, and read that.",
      );
    }
    checkStep(step, survey, within);
  }
  within.pop();
}

/** Throws a refusal for the first argument that cannot work. */
export function surveyChain(chain: Chain): Survey {
  const survey: Survey = {
    chains: new Set(),
    steps: [],
    reads: new Set(),
    hasText: false,
    hasSequence: false,
    hasExponent: false,
  };
  walk(chain, survey, []);
  return survey;
}
