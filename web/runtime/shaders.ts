// Compiles a chain's shader, and traces a failure back to the user's function.
import type { Chain, Definition, Output, Pass, Step } from "hydra-synth";
import { sites, surveyChain, type Survey } from "./arguments.ts";
import { nearestName } from "./nearest.ts";
import { describe, Refusal, warn, type Finding } from "./problems.ts";
import { surface } from "./surface.ts";

/** hydra-synth's own transforms. */
export const stock = new Map<string, Definition>();

/** Where each custom transform was defined. */
export const definitionSites = new WeakMap<Definition, string>();

/** hydra-synth wraps a function's body in a blank line and a signature. */
const LINES_BEFORE_BODY = 2;

function isStock(step: Step): boolean {
  return stock.get(step.name) === step.transform;
}

function lineOf(text: string, index: number): number {
  return text.slice(0, index).split("\n").length;
}

function blame(frag: string, log: string, steps: Step[]): Finding {
  const [, row, complaint = log] = /ERROR: \d+:(\d+): (.*)/.exec(log) ?? [];
  const failedLine = Number(row);
  const source = frag.split("\n")[failedLine - 1]?.trim() ?? "";
  const cleanLog = log.replace(/ERROR: \d+:\d+: /g, "").trim();
  const custom = steps.filter((step) => !isStock(step));

  for (const step of custom) {
    const { glsl } = step.transform;
    const start = frag.indexOf(glsl);
    const offset = failedLine - lineOf(frag, start);
    const bodyLines = glsl.split("\n").length - LINES_BEFORE_BODY - 2;
    if (start < 0 || !(offset >= 1 && offset <= bodyLines + LINES_BEFORE_BODY)) continue;
    const line = Math.max(1, Math.min(offset - LINES_BEFORE_BODY + 1, bodyLines));
    const unknown = /'(\w+)' : undeclared identifier/.exec(complaint)?.[1];
    const known = ["_st", "_c0", "time", "resolution", ...(glsl.match(/[A-Za-z_]\w*/g) ?? [])];
    const nearest =
      unknown &&
      nearestName(
        unknown,
        known.filter((name) => name !== unknown),
      );
    return {
      kind: "shader",
      message: `${step.name} does not compile, at line ${line} of its GLSL: ${complaint.trim()}`,
      hint: nearest
        ? `Did you mean ${nearest}?`
        : "This is GLSL ES 1.0: write floats with a dot, and give for loops constant bounds.",
      nearest,
      site: `${definitionSites.get(step.transform) ?? ""}${sites.get(step) ?? ""}`,
      glsl: { function: step.name, line, source, log: cleanLog },
    };
  }

  const called = steps.filter((step) => source.includes(`= ${step.name}(`));
  const textOf = (step: Step): unknown => step.userArgs.find((value) => typeof value === "string");
  const step = called.find(textOf) ?? called[0] ?? custom[0] ?? steps[0];
  const name = step?.name ?? "the chain";
  const text = step && textOf(step);
  return {
    kind: "shader",
    message: `${name} does not compile${text === undefined ? "" : ` with ${describe(text)}`}: ${complaint.trim()}`,
    hint:
      text === undefined ? undefined : "A string is pasted into the shader as GLSL. Pass a number.",
    site: step && sites.get(step),
    word: name,
    glsl: { function: name, source, log: cleanLog },
  };
}

/** Throws a refusal unless the chain can be drawn. */
export function compile(chain: Chain, output: Output): { passes: Pass[]; survey: Survey } {
  const sum = (step: Step): boolean => step.name === "sum" && isStock(step);
  const refuseSum = (step?: Step): void => {
    if (!step) return;
    const message = "sum does not compile in hydra-synth 1.4.0";
    throw new Refusal({
      kind: "shader",
      message,
      hint: "Use add to add two textures.",
      site: sites.get(step),
      word: "sum",
    });
  };
  refuseSum(chain.transforms.find(sum));
  const survey = surveyChain(chain);
  refuseSum(survey.steps.find(sum));

  const prev = survey.steps.find((step) => step.name === "prev" && isStock(step));
  if (prev) {
    const message = "a chain with prev draws nothing in hydra-synth 1.4.0";
    const hint = `Write src(${output.label}) in its place.`;
    warn({ message, hint, site: sites.get(prev), word: "prev" });
  }

  const passes = chain.glsl(output);
  for (const pass of passes) {
    // hydra-synth prints 1e-7 as "1e-7.", which is not GLSL.
    if (survey.hasExponent) pass.frag = pass.frag.replace(/\b(\d+e[-+]\d+)\./g, "$1");
    const log = surface.shaderLog(pass.frag, !survey.hasText && survey.steps.every(isStock));
    if (log !== undefined) throw new Refusal(blame(pass.frag, log, survey.steps));
  }
  return { passes, survey };
}
