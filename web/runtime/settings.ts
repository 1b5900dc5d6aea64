// The globals that a sketch assigns to, the canvas size, and arrays as sequences.
import { permit } from "./confinement.ts";
import { callBack } from "./exceptions.ts";
import { nearestName } from "./nearest.ts";
import { describe, here, Refusal, warn } from "./problems.ts";
import { claim, current, setDefault } from "./runs.ts";
import { globals, hydra, publish, surface } from "./surface.ts";

const DEFAULTS: Record<string, unknown> = {
  speed: 1,
  bpm: 30,
  fps: undefined,
  update: () => {},
  afterUpdate: () => {},
};

const EASINGS = ["linear", "sin"].concat(
  ["Quad", "Cubic", "Quart", "Quint"].flatMap((curve) =>
    ["In", "Out", "InOut"].map((end) => `ease${end}${curve}`),
  ),
);

export const settings = { ...DEFAULTS };

let followedTempo: number | undefined;
let sizeIsFixed = false;
let resizeCanvas: (width: number, height: number) => void;

/** While a clock or taps give the tempo, it wins over the piece's. */
export function followTempo(bpm?: number): void {
  followedTempo = bpm;
}

export function tempo(): unknown {
  return followedTempo ?? settings.bpm;
}

function asNumber(name: string, value: unknown): number {
  const number = typeof value === "string" ? Number(value) : value;
  if (Number.isFinite(number)) return number as number;
  const hint = `To animate it, assign a number to ${name} inside update = () => { … }.`;
  throw new Refusal({
    kind: "argument",
    message: `${name} must be a finite number, and got ${describe(value)}`,
    hint,
    word: name,
  });
}

function asCallback(name: string, value: unknown): unknown {
  if (!value) return value;
  if (typeof value !== "function") {
    const message = `${name} must be a function, and got ${describe(value)}`;
    throw new Refusal({
      kind: "argument",
      message,
      hint: `Write ${name} = () => { … }.`,
      word: name,
    });
  }
  const [run, site] = [current, here()];
  return (...args: unknown[]) => callBack(run, () => value(...args), site);
}

function checked(name: string, value: unknown): unknown {
  if (name === "update" || name === "afterUpdate") return asCallback(name, value);
  return name === "fps" && (value === undefined || value === null || value === Infinity)
    ? undefined
    : asNumber(name, value);
}

function define(
  holder: object,
  name: string,
  get: () => unknown,
  set: (value: unknown) => void,
): void {
  Object.defineProperty(holder, name, { get, set, enumerable: true, configurable: true });
}

function installAssignments(): void {
  for (const name of Object.keys(DEFAULTS)) {
    const set = (value: unknown): void => {
      const accepted = checked(name, value);
      const number = typeof accepted === "number" ? String(accepted) : undefined;
      claim(`setting:${name}`, () => (settings[name] = accepted), number);
    };
    define(globals, name, name === "bpm" ? tempo : () => settings[name], set);
  }
  setDefault("setting", (name) => (settings[name] = DEFAULTS[name]));
  define(
    globals,
    "time",
    () => hydra.synth.time,
    (value) => {
      // hydra-synth itself writes the time back on each frame.
      if (value !== hydra.synth.time) permit("setting:time");
      hydra.synth.time = asNumber("time", value);
    },
  );
}

export function resetSettings(): void {
  for (const name of Object.keys(DEFAULTS))
    claim(`setting:${name}`, () => (settings[name] = DEFAULTS[name]));
}

function resize(width: number, height: number): void {
  if (sizeIsFixed || (width === hydra.width && height === hydra.height)) return;
  // hydra-synth logs the new width.
  const { console } = globals;
  globals.console = { log: () => {} };
  resizeCanvas(width, height);
  globals.console = console;
}

/** Sets the size for good, whatever sketches ask for. */
export function fixSize(width: number, height: number): void {
  resize(width, height);
  sizeIsFixed = true;
}

function installSize(): void {
  const [defaultWidth, defaultHeight] = [hydra.width, hydra.height];
  resizeCanvas = hydra.setResolution.bind(hydra);
  hydra.setResolution = (...asked: unknown[]) => {
    const [width = NaN, height = NaN] = asked.map((side) => Math.floor(Number(side)));
    if (![width, height].every((side) => side >= 1 && side <= surface.maxSide)) {
      const message = `setResolution got ${describe(asked[0])} by ${describe(asked[1])}; each side must be from 1 to ${surface.maxSide}`;
      throw new Refusal({ kind: "argument", message, word: "setResolution" });
    }
    claim("size:", () => resize(width, height), `${width}x${height}`);
  };
  publish("setResolution", hydra.setResolution);
  setDefault("size", () => resize(defaultWidth, defaultHeight));
}

function installEasings(): void {
  const arrays = Array.prototype as unknown as {
    ease(this: unknown[], easing?: unknown): unknown[];
  };
  const { ease } = arrays;
  arrays.ease = function (easing = "linear") {
    if (typeof easing === "function") {
      const run = current;
      return ease.call(this, (amount: number) => callBack(run, () => easing(amount)) ?? amount);
    }
    if (!EASINGS.includes(easing as string)) {
      const nearest = nearestName(String(easing), EASINGS);
      const hint = nearest ? `Did you mean ${nearest}?` : `The easings are ${EASINGS.join(", ")}.`;
      warn({
        message: `the easing ${describe(easing)} does not exist, and is ignored`,
        hint,
        nearest,
        site: here(),
        word: "ease",
      });
    }
    return ease.call(this, easing);
  };
}

export function installSettings(): void {
  installAssignments();
  installSize();
  installEasings();
}
