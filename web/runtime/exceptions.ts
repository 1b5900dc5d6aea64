// Turns what user code throws into a finding that names the cause.
import { nearestName } from "./nearest.ts";
import { describe, fail, locate, Refusal, type Finding } from "./problems.ts";
import { enter, type Run } from "./runs.ts";
import { globals, hydra, surface } from "./surface.ts";

const BROWSER_NAMES = new Set(
  `P5 p5 THREE Tone pb cm fetch XMLHttpRequest WebSocket EventSource Worker BroadcastChannel Image ImageData Audio
  AudioContext webkitAudioContext OffscreenCanvas Path2D createImageBitmap FontFace Blob File FileReader URL
  URLSearchParams TextEncoder TextDecoder MediaRecorder MediaStream localStorage indexedDB alert prompt
  confirm getComputedStyle matchMedia screen history crypto speechSynthesis DOMParser MutationObserver ResizeObserver
  Event CustomEvent KeyboardEvent MouseEvent HTMLElement HTMLCanvasElement HTMLVideoElement HTMLImageElement
  vidRecorder`.split(/\s+/),
);

export function needsBrowser(what: string): Refusal {
  return new Refusal({
    kind: "needs_browser",
    message: `${what} needs a browser, and the native engine has none`,
    hint: "Use Hydra's own functions, or initImage for a picture.",
    word: what.split(".").pop(),
  });
}

function misspelling(
  name: string,
  candidates: string[],
): Pick<Finding, "nearest" | "hint" | "word"> {
  const nearest = nearestName(name, candidates);
  return { word: name, nearest, hint: nearest && `Did you mean ${nearest}?` };
}

function propertyNames(value: unknown): string[] {
  const names: string[] = [];
  for (let link = value; link && link !== Object.prototype; link = Object.getPrototypeOf(link)) {
    names.push(...Object.getOwnPropertyNames(link));
  }
  return names.filter((name) => !name.startsWith("_"));
}

function unknownGlobal(name: string): Finding {
  if (!surface.hasBrowser && BROWSER_NAMES.has(name)) return needsBrowser(name).finding;
  const message = `${name} is not defined`;
  if (name in hydra.generator.glslTransforms) {
    return {
      kind: "exception",
      message,
      word: name,
      hint: `${name} follows a source, as in osc().${name}().`,
    };
  }
  const hint =
    "Define it first. const and let stay inside their block; a bare assignment is shared by all blocks.";
  const guess = misspelling(name, Object.keys(globals).concat("Math"));
  return { kind: "exception", message, ...guess, hint: guess.hint ?? hint };
}

/** QuickJS says only "not a function", so the name is read from the code at the site. */
function badCall(site: string): Finding | undefined {
  const position = locate(site);
  if (!position) return undefined;
  const calls = [...position.text.matchAll(/(?:([\w$]+|[\])])?\s*(\.)\s*)?([\w$]+)\s*\(/g)].map(
    (match) => {
      const [whole, receiver, dot, name = ""] = match;
      const holder = !dot
        ? globals
        : receiver === "]"
          ? []
          : receiver && receiver !== ")"
            ? globals[receiver]
            : undefined;
      const names = holder
        ? propertyNames(holder)
        : [...propertyNames(hydra.generator.sourceClass.prototype), ...propertyNames([])];
      const exists = holder
        ? typeof (holder as typeof globals)[name] === "function"
        : names.includes(name);
      const distance = Math.max(
        0,
        match.index - position.index,
        position.index - match.index - whole.length,
      );
      return { name, names, exists, distance, chained: dot && !holder };
    },
  );
  const call = calls.sort(
    (a, b) => Number(a.exists) - Number(b.exists) || a.distance - b.distance,
  )[0];
  if (!call) return undefined;
  const { name } = call;
  if (!surface.hasBrowser && BROWSER_NAMES.has(name)) return needsBrowser(name).finding;
  const message = `${name} is not a function`;
  if (call.chained && name in hydra.generator.generators) {
    return {
      kind: "exception",
      message,
      word: name,
      hint: `${name} starts a chain. Combine it, as in .blend(${name}()).`,
    };
  }
  return {
    kind: "exception",
    message,
    ...misspelling(
      name,
      call.names.filter((other) => other !== name),
    ),
  };
}

function classify(error: Error, site: string): Finding {
  if (error instanceof Refusal) return error.finding;
  const missing = /^'?([^' ]+)'? is not defined/.exec(error.message)?.[1];
  if (error instanceof ReferenceError && missing) return unknownGlobal(missing);
  if (/could not load module/.test(error.message)) return needsBrowser("import()").finding;
  if (error instanceof TypeError && /not a (function|constructor)/.test(error.message)) {
    const call = badCall(site);
    if (call) return call;
  }
  const unreadable = /cannot read property '(\w+)' of undefined/.exec(error.message)?.[1] ?? "";
  if (unreadable === "out" || Object.hasOwn(hydra.generator.glslTransforms, unreadable)) {
    const hint =
      "Nothing can follow .out(), which ends a chain. A function that builds one must return it.";
    return {
      kind: "exception",
      message: `there is no chain before .${unreadable}`,
      hint,
      word: unreadable,
    };
  }
  const position = error instanceof SyntaxError ? locate(site) : undefined;
  const pasted = /[‘’“”–—−]/.exec(
    position?.text.slice(position.index, position.index + 2) ?? "",
  )?.[0];
  if (pasted) {
    const hint =
      "It was probably pasted from a page that makes quotes and dashes fancy. Type a plain one.";
    return { kind: "syntax", message: `SyntaxError: ${pasted} is not JavaScript`, hint };
  }
  if (error instanceof SyntaxError)
    return { kind: "syntax", message: `SyntaxError: ${error.message}` };
  if (/stack (overflow|size)/.test(error.message)) {
    return {
      kind: "exception",
      message: "a function calls itself without end",
      hint: "Give the recursion a limit.",
    };
  }
  return { kind: "exception", message: `${error.name}: ${error.message}` };
}

export function explain(thrown: unknown): Finding {
  if (!(thrown instanceof Error))
    return { kind: "exception", message: `the code threw ${describe(thrown)}` };
  const site = thrown.stack ?? "";
  return { site, ...classify(thrown, site) };
}

/** Reports what a callback threw. The picture can go on without a callback. */
export function failLater(thrown: unknown, site?: string): void {
  const finding = explain(thrown);
  fail({
    ...finding,
    site: `${finding.site ?? ""}${site ?? ""}`,
    tolerable: finding.kind !== "needs_browser",
  });
}

type Watcher = (run: Run) => () => void;

let watchConfined: Watcher | undefined;

/** `watcher` runs before each callback of a confined block, and what it returns runs after. */
export function watchConfinedCallbacks(watcher: Watcher): void {
  watchConfined = watcher;
}

/** Calls back into a block's code, as that block. */
export function callBack<Result>(
  run: Run,
  callback: () => Result,
  site?: string,
): Result | undefined {
  enter(run);
  const afterwards = run.block.confined && watchConfined?.(run);
  try {
    return callback();
  } catch (thrown) {
    failLater(thrown, site);
    return undefined;
  } finally {
    afterwards?.();
  }
}
