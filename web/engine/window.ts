// As much of a browser as hydra-synth and its extensions need in order to start.
import { failLater, needsBrowser } from "../runtime/exceptions.ts";
import { print } from "../runtime/problems.ts";
import { globals } from "../runtime/surface.ts";
import { host } from "./host.ts";

const ignore = (): void => {};

/** No input reaches the engine, so listeners are accepted and never called. */
const listeners = { addEventListener: ignore, removeEventListener: ignore };

/** An object that has `known`, and refuses every other property by name. */
export function browserOnly<Known extends object>(name: string, known: Known): Known {
  return new Proxy(known, {
    get(target, property) {
      const isProbe =
        typeof property === "symbol" || ["then", "toJSON", "transforms", "data"].includes(property);
      if (isProbe || property in target) return Reflect.get(target, property);
      throw needsBrowser(`${name}.${property}`);
    },
  });
}

const page = { appendChild: ignore };

export const canvas = browserOnly("canvas", {
  ...listeners,
  width: host.width,
  height: host.height,
  style: {},
  parentNode: page,
  get clientWidth(): number {
    return this.width;
  },
  get clientHeight(): number {
    return this.height;
  },
  getBoundingClientRect(): object {
    const { width, height } = this;
    return { x: 0, y: 0, left: 0, top: 0, right: width, bottom: height, width, height };
  },
});

function warnOrFail(...values: unknown[]): void {
  // hydra-synth catches whatever a frame throws, and only logs it.
  if (values[0] === "Error during tick():") failLater(values[1]);
  else print(...values);
}

const stored = new Map<string, string>();

/** `a.show()` draws here, and nobody sees it. */
const meter = Object.fromEntries(
  ["clearRect", "fillRect", "beginPath", "moveTo", "lineTo", "stroke"].map((name) => [
    name,
    ignore,
  ]),
);

/** hydra-midi looks for its monitor as it loads. Given an empty one, it needs no more of the DOM. */
function querySelector(selector: unknown): object {
  if (selector !== ".hydra-midi-gui") throw needsBrowser("document.querySelector");
  return { querySelector: () => null };
}

Object.assign(globals, listeners, {
  window: globals,
  self: globals,
  innerWidth: host.width,
  innerHeight: host.height,
  devicePixelRatio: 1,
  location: { href: "", search: "", hash: "" },
  navigator: {},
  console: {
    log: print,
    info: print,
    debug: print,
    dir: print,
    table: print,
    error: print,
    warn: warnOrFail,
    clear: ignore,
  },
  sessionStorage: {
    getItem: (key: unknown) => stored.get(String(key)) ?? null,
    setItem: (key: unknown, value: unknown) => void stored.set(String(key), String(value)),
    removeItem: (key: unknown) => void stored.delete(String(key)),
    clear: () => stored.clear(),
  },
  // For the level meter that hydra-synth's audio makes as it starts.
  document: { createElement: () => ({ style: {}, getContext: () => meter }) },
});

/** Call once hydra-synth has started. From then on, the DOM is refused. */
export function closeDocument(): void {
  const body = browserOnly("document.body", { ...listeners, style: {} });
  globals.document = browserOnly("document", { ...listeners, body, querySelector });
  globals.navigator = browserOnly("navigator", { userAgent: "hydra-deck", platform: "" });
}
