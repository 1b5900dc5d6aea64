// The table of transforms: `setFunction`, and a note of where each call was written.
import type { Chain, Definition, Method } from "hydra-synth";
import { sites } from "./arguments.ts";
import { permit } from "./confinement.ts";
import { explain } from "./exceptions.ts";
import { nearestName } from "./nearest.ts";
import { describe, fail, here, Refusal, warn } from "./problems.ts";
import { claim, claimed, current, runs, setDefault, type Run } from "./runs.ts";
import { compile, definitionSites, stock } from "./shaders.ts";
import { globals, hydra, publish } from "./surface.ts";

const TYPES = ["src", "coord", "color", "combine", "combineCoord"];
const MAX_PROBES = 100;

let onNewChain: (chain: Chain) => void = () => {};

export function watchNewChains(watcher: (chain: Chain) => void): void {
  onNewChain = watcher;
}

/** Whether the function that captured `site` was called by a block, and not by a loaded script. */
export function calledByBlock(site = ""): boolean {
  return (
    site
      .split("\n")
      .find((frame) => !/runtime(\.js)?:|native|^Error$|<anonymous>\)$/.test(frame))
      ?.includes("block#") ?? false
  );
}

function noteSite(chain: Chain): Chain {
  const step = chain.transforms.at(-1);
  if (step) sites.set(step, here());
  return chain;
}

function instrument({ name, type }: Definition): void {
  const { generators, sourceClass } = hydra.generator;
  if (type === "src") {
    const start = generators[name] as (...args: unknown[]) => Chain;
    generators[name] = (...args) => {
      const chain = noteSite(start(...args));
      onNewChain(chain);
      return chain;
    };
    publish(name, generators[name]);
  } else {
    const extend = sourceClass.prototype[name] as Method;
    sourceClass.prototype[name] = function (...args) {
      return noteSite(extend.apply(this, args));
    };
  }
}

function install(definition: Definition): void {
  hydra.generator._addMethod(definition.name, definition);
  instrument(definition);
}

function checkDefinition(given: Partial<Definition> | undefined): asserts given is Definition {
  const refuse = (message: string, nearest?: string): never => {
    const hint = "Write setFunction({name, type, inputs: [{name, type, default}], glsl}).";
    throw new Refusal({
      kind: "argument",
      message: `setFunction: ${message}`,
      hint,
      nearest,
      word: "setFunction",
    });
  };
  const { name, type, glsl, inputs = [] } = given ?? {};
  if (typeof name !== "string" || !/^[A-Za-z_]\w*$/.test(name))
    refuse(`${describe(name)} is not a usable name`);
  if (!TYPES.includes(type as string)) {
    refuse(
      `type ${describe(type)} is not one of ${TYPES.join(", ")}`,
      nearestName(String(type), TYPES),
    );
  }
  if (typeof glsl !== "string") refuse(`${name} has no glsl`);
  if (
    ![inputs]
      .flat()
      .every((input) => typeof input?.name === "string" && typeof input.type === "string")
  ) {
    refuse(`each input of ${name} needs a name and a type`);
  }
}

function setFunction(given?: Partial<Definition>): void {
  checkDefinition(given);
  // A source and a method may share a name.
  const key = `${given.type === "src" ? "source-function" : "function"}:${given.name}`;
  permit(key);
  // hydra-synth changes the object, so that a second call with it would break the function.
  hydra.generator.setFunction({ ...given, inputs: given.inputs ?? [] });
  const definition = hydra.generator.glslTransforms[given.name] as Definition;
  definitionSites.set(definition, here());
  instrument(definition);
  claim(key, () => {
    if (hydra.generator.glslTransforms[definition.name] !== definition) install(definition);
  });
}

function forget(name: string, isSource: boolean): void {
  const { glslTransforms, generators, sourceClass } = hydra.generator;
  const original = stock.get(name);
  const holders = isSource ? [generators, hydra.synth, globals] : [sourceClass.prototype];
  for (const holder of [glslTransforms, ...holders]) Reflect.deleteProperty(holder, name);
  if (original) install(original);
}

export function installFunctions(): void {
  for (const definition of Object.values(hydra.generator.glslTransforms)) {
    stock.set(definition.name, definition);
    instrument(definition);
  }
  publish("setFunction", setFunction);
  setDefault("function", (name) => forget(name, false));
  setDefault("source-function", (name) => forget(name, true));
}

function definedBy(run: Run): string[] {
  return [...claimed(run, "function"), ...claimed(run, "source-function")];
}

/** Whether another block has since changed a function that this run's chains use. */
export function isOutdated(run: Run): boolean {
  return [...run.uses].some(([name, { glsl }]) => {
    const latest = hydra.generator.glslTransforms[name];
    return latest && latest.glsl !== glsl && !definedBy(run).includes(name);
  });
}

/** Compiles, in a throwaway chain, each function that the current run defined and nothing uses. */
export function* probeDefinitions(): Generator<"more"> {
  const run = current;
  const { glslTransforms, generators } = hydra.generator;
  const unused = definedBy(run)
    .filter((name) => ![...runs.values()].some((other) => other.uses.has(name)))
    .flatMap((name) => glslTransforms[name] ?? [])
    .filter((definition) => calledByBlock(definitionSites.get(definition)));
  const start = (name: string, args: unknown[] = []): Chain =>
    (generators[name] as (...args: unknown[]) => Chain)(...args);

  for (const definition of unused.slice(0, MAX_PROBES)) {
    const { name, type, inputs } = definition;
    const args = inputs.map((input) => {
      if (input.type === "vec4") return start("solid");
      return input.type === "sampler2D" ? hydra.o[0] : `${input.type}(1)`;
    });
    try {
      const chain =
        type === "src"
          ? start(name, args)
          : hydra.generator.sourceClass.prototype[name]?.apply(start("solid"), args);
      if (chain) compile(chain, hydra.o[0]);
    } catch (thrown) {
      const finding = {
        ...explain(thrown),
        site: definitionSites.get(definition),
        word: undefined,
      };
      // A sketch that draws may carry a library with broken parts that it never calls.
      if (claimed(run, "output").length > 0) warn(finding);
      else fail({ ...finding, tolerable: true });
    }
    yield "more";
  }
}

export function functionTable(): object[] {
  return Object.values(hydra.generator.glslTransforms).map((definition) => ({
    name: definition.name,
    type: definition.type,
    builtin: stock.get(definition.name) === definition,
    inputs: definition.inputs.map((input, index) => ({
      // hydra-synth calls the texture of a combining transform _c0 or _c1.
      name: index === 0 && definition.type.startsWith("combine") ? "texture" : input.name,
      type: input.type,
      default: Number.isFinite(input.default) ? input.default : undefined,
    })),
  }));
}
