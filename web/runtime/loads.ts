// `loadScript`, and the sources `s0` to `s3`.
import type { Source, Texture } from "hydra-synth";
import { permit } from "./confinement.ts";
import { explain, needsBrowser } from "./exceptions.ts";
import { redirectImports } from "./imports.ts";
import { closeMoving, movingMethods } from "./moving.ts";
import { describe, fail, here, Refusal } from "./problems.ts";
import { claim, current, enter, owner, setDefault, type Run } from "./runs.ts";
import { globals, hydra, surface } from "./surface.ts";

interface SourceState {
  slot: string;
  kind: string;
  target: string;
  live: boolean;
  status: "live" | "opening" | "pending_permission" | "failed";
  reason?: string;
  size?: Texture;
  /** Of a video, in seconds. */
  position?: number;
  duration?: number;
}

const MAX_NOTED_LOADS = 1000;

export const sourceStates = new Map<Source, SourceState>();

let clearSource: (this: Source) => void;
let askServers = false;

/** In a dry run, written blocks look for newer copies of what they load. */
export function setAskServers(ask: boolean): void {
  askServers = ask;
}

export function asksServers(run: Run): boolean {
  return askServers && run.written;
}

export function asTarget(caller: string, target: unknown): string {
  if (typeof target === "string" && target.trim() !== "") {
    if (current.loads.size < MAX_NOTED_LOADS && !target.startsWith("data:"))
      current.loads.add(target.trim());
    return target.trim();
  }
  throw new Refusal({
    kind: "argument",
    message: `${caller} needs a URL or a file, and got ${describe(target)}`,
    word: caller,
  });
}

/** Keeps the run's block from counting as started until the load has ended. */
export async function during<Loaded>(run: Run, load: Promise<Loaded>): Promise<Loaded> {
  run.loading++;
  try {
    return await load;
  } finally {
    run.loading--;
    enter(run);
  }
}

/** What each script claimed when it first ran, by its text. */
const scriptClaims = new Map<string, Run["claims"]>();

/** How many times each script has run, by its URL or path. */
export const scriptVersions = new Map<string, number>();

/** A script has failed over a name that another one declared, which only a clean Hydra forgets. */
export let hasNameClash = false;

export function runLoaded(run: Run, target: string, code: string): void {
  const before = new Map(run.claims);
  const version = scriptVersions.get(target) ?? 0;
  if (run.loads.has(target)) scriptVersions.set(target, version + 1);
  try {
    surface.evaluate(redirectImports(code), target);
    const claims = [...run.claims].filter(([key, apply]) => before.get(key) !== apply);
    scriptClaims.set(code, new Map(claims));
  } catch (thrown) {
    if (!(thrown instanceof SyntaxError) || !/redecl|already been/.test(thrown.message))
      throw thrown;
    // A script with a top-level const cannot run twice, here or in a browser.
    if (version > 0) scriptVersions.set(target, version);
    const earlier = scriptClaims.get(code);
    hasNameClash ||= !earlier;
    if (!earlier) throw thrown;
    for (const [key, apply] of earlier) claim(key, apply);
  }
}

/** Fetches a script and hands it to `use`. Whatever fails is placed at the call named `word`. */
export async function withScript(
  word: string,
  target: string,
  use: (run: Run, target: string, code: string) => unknown,
): Promise<unknown> {
  const [run, site] = [current, here()];
  const code = await during(run, surface.loadScript(target, asksServers(run))).catch(
    (reason: string) => {
      throw new Refusal({ kind: "load", message: `${word} failed: ${reason}`, site, word });
    },
  );
  if (run.ended) return undefined;
  try {
    return await use(run, target, code);
  } catch (thrown) {
    const finding = explain(thrown);
    throw new Refusal({ ...finding, message: `in ${target}: ${finding.message}`, site, word });
  }
}

async function loadScript(given?: unknown): Promise<void> {
  await withScript("loadScript", asTarget("loadScript", given), runLoaded);
}

function empty(source: Source): void {
  closeMoving(source);
  clearSource.call(source);
  sourceStates.delete(source);
}

function initImage(this: Source, given?: unknown, options?: object): void {
  const [run, site, target] = [current, here(), asTarget("initImage", given)];
  const key = `source:${this.label}`;
  let image: Texture | undefined;
  let reason: string | undefined;
  const apply = (): void => {
    closeMoving(this);
    const size = image && { width: image.width, height: image.height };
    sourceStates.set(this, {
      slot: this.label,
      kind: "image",
      target: target.slice(0, 500),
      live: image !== undefined,
      status: image ? "live" : reason ? "failed" : "opening",
      reason,
      size,
    });
    // Until the image arrives, the source keeps the one that it had.
    if (image) Object.assign(this, { tex: image, src: size, dynamic: false });
  };
  claim(key, apply, target.slice(0, 200));
  during(run, surface.loadImage(target, asksServers(run), options ?? {})).then(
    (texture) => {
      image = texture;
      if (owner(key)?.claims.get(key) === apply) apply();
    },
    (failure: string) => {
      reason = failure;
      if (owner(key)?.claims.get(key) === apply) apply();
      fail({
        kind: "load",
        message: `initImage failed: ${reason}`,
        site,
        word: "initImage",
        tolerable: true,
      });
    },
  );
}

export function installLoads(): void {
  const sources = Object.getPrototypeOf(hydra.s[0]) as Source;
  const refuse = (method: string) => (): never => {
    throw needsBrowser(method);
  };
  const initSource = sources.init;
  clearSource = sources.clear;
  Object.assign(sources, {
    initImage,
    ...movingMethods(),
    ...(!surface.hasBrowser && {
      initStream: refuse("initStream"),
      initCanvas: refuse("initCanvas"),
    }),
    init(this: Source, ...args: unknown[]): void {
      permit(`source:${this.label}`);
      initSource.apply(this, args);
      const { src, tex, label } = this;
      const { dynamic = true } = args[0] as { dynamic?: boolean };
      claim(`source:${label}`, () => {
        closeMoving(this);
        Object.assign(this, { src, tex, dynamic });
        sourceStates.set(this, {
          slot: label,
          kind: "custom",
          target: "",
          live: true,
          status: "live",
        });
      });
    },
    clear(this: Source): void {
      claim(`source:${this.label}`, () => empty(this));
    },
  });
  setDefault("source", (label) =>
    hydra.s.filter((source) => source.label === label).forEach(empty),
  );
  globals.loadScript = loadScript;
  Object.assign(hydra, { loadScript });
}
