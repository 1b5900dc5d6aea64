// `loadScript`, and the sources `s0` to `s3`.
import type { Source, Texture } from "hydra-synth";
import { explain, needsBrowser } from "./exceptions.ts";
import { describe, fail, here, Refusal, warn } from "./problems.ts";
import { claim, current, enter, owner, setDefault, type Run } from "./runs.ts";
import { globals, hydra, surface } from "./surface.ts";

interface SourceState {
  slot: string;
  kind: string;
  target: string;
  live: boolean;
  size?: Texture;
}

const MAX_NOTED_LOADS = 1000;

export const sourceStates = new Map<Source, SourceState>();

let clearSource: (this: Source) => void;
let askServers = false;

/** In a dry run, written blocks look for newer copies of what they load. */
export function setAskServers(ask: boolean): void {
  askServers = ask;
}

function asTarget(caller: string, target: unknown): string {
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
async function during<Loaded>(run: Run, load: Promise<Loaded>): Promise<Loaded> {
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

/** A script has failed over a name that another one declared, which only a clean Hydra forgets. */
export let hasNameClash = false;

function runScript(run: Run, target: string, code: string): void {
  const before = new Map(run.claims);
  try {
    surface.evaluate(code, target);
    const claims = [...run.claims].filter(([key, apply]) => before.get(key) !== apply);
    scriptClaims.set(code, new Map(claims));
  } catch (thrown) {
    if (!(thrown instanceof SyntaxError) || !/redecl|already been/.test(thrown.message))
      throw thrown;
    // A script with a top-level const cannot run twice, here or in a browser.
    const earlier = scriptClaims.get(code);
    hasNameClash ||= !earlier;
    if (!earlier) throw thrown;
    for (const [key, apply] of earlier) claim(key, apply);
  }
}

async function loadScript(given?: unknown): Promise<void> {
  const [run, site, target] = [current, here(), asTarget("loadScript", given)];
  const code = await during(run, surface.loadScript(target, askServers && run.written)).catch(
    (reason: string) => {
      throw new Refusal({
        kind: "load",
        message: `loadScript failed: ${reason}`,
        site,
        word: "loadScript",
      });
    },
  );
  if (run.ended) return;
  try {
    runScript(run, target, code);
  } catch (thrown) {
    const finding = explain(thrown);
    throw new Refusal({
      ...finding,
      message: `in ${target}: ${finding.message}`,
      site,
      word: "loadScript",
    });
  }
}

function empty(source: Source): void {
  clearSource.call(source);
  sourceStates.delete(source);
}

function initImage(this: Source, given?: unknown, options?: object): void {
  const [run, site, target] = [current, here(), asTarget("initImage", given)];
  const key = `source:${this.label}`;
  let image: Texture | undefined;
  const apply = (): void => {
    const size = image && { width: image.width, height: image.height };
    sourceStates.set(this, {
      slot: this.label,
      kind: "image",
      target: target.slice(0, 500),
      live: image !== undefined,
      size,
    });
    // Until the image arrives, the source keeps the one that it had.
    if (image) Object.assign(this, { tex: image, src: size, dynamic: false });
  };
  claim(key, apply);
  during(run, surface.loadImage(target, askServers && run.written, options ?? {})).then(
    (texture) => {
      image = texture;
      if (owner(key)?.claims.get(key) === apply) apply();
    },
    (reason: string) =>
      fail({
        kind: "load",
        message: `initImage failed: ${reason}`,
        site,
        word: "initImage",
        tolerable: true,
      }),
  );
}

function unavailable(method: string, kind: string): (this: Source, target?: unknown) => void {
  return function (target = "") {
    warn({
      message: `${method} is not available on the native engine, so ${this.label} stays empty`,
      site: here(),
      word: method,
    });
    claim(`source:${this.label}`, () => {
      empty(this);
      sourceStates.set(this, {
        slot: this.label,
        kind,
        target: String(target).slice(0, 500),
        live: false,
      });
    });
  };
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
    initCam: unavailable("initCam", "cam"),
    initVideo: unavailable("initVideo", "video"),
    initScreen: unavailable("initScreen", "screen"),
    ...(!surface.hasBrowser && {
      initStream: refuse("initStream"),
      initCanvas: refuse("initCanvas"),
    }),
    init(this: Source, ...args: unknown[]): void {
      initSource.apply(this, args);
      const { src, tex, label } = this;
      const { dynamic = true } = args[0] as { dynamic?: boolean };
      claim(`source:${label}`, () => {
        Object.assign(this, { src, tex, dynamic });
        sourceStates.set(this, { slot: label, kind: "custom", target: "", live: true });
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
