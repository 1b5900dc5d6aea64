// `knob`: a number that a person, an agent or a controller moves while the shader stays as it is.
import { describe, here, Refusal, warn } from "./problems.ts";
import { claim, current, setDefault, type Run } from "./runs.ts";
import { publish } from "./surface.ts";

const MAX_KNOBS = 256;
const MAX_NAME = 48;

interface Declaration {
  initial: number;
  min: number;
  max: number;
  run: Run;
}

/** Where a knob was left, and the initial value that the code had then. */
interface Position {
  value: number;
  initial?: number;
}

/** A function, as Hydra's arguments take, that also works in arithmetic. */
export type LiveValue = (() => number) & { valueOf(): number };

const declared = new Map<string, Declaration>();
const positions = new Map<string, Position>();
let turning = new Map<string, number>();
let isEvaluating = false;

export function turnKnobs(values: Record<string, number>): void {
  turning = new Map(Object.entries(values));
}

/** While a written block is evaluated, reading a live value is most likely a mistake. */
export function watchForEarlyReads(watch: boolean): void {
  isEvaluating = watch;
}

export function liveValue(word: string, read: () => number): LiveValue {
  const valueOf = (): number => {
    if (isEvaluating) {
      const hint = `Do the arithmetic in a function, as in () => ${word}(…) * 2.`;
      warn({ message: `${word} is read only once here`, hint, site: here(), word });
    }
    return read();
  };
  return Object.assign(() => read(), { valueOf });
}

function valueOf(name: string, { initial, min, max }: Declaration): number {
  const left = positions.get(name);
  // Editing the number in the code moves the knob there.
  const kept = left && (left.initial ?? initial) === initial ? left.value : initial;
  return Math.min(max, Math.max(min, turning.get(name) ?? kept));
}

function refuse(message: string): never {
  const hint = "Write knob('glow', 0.5, { min: 0, max: 1 }).";
  throw new Refusal({ kind: "argument", message, hint, word: "knob" });
}

function asName(given: unknown): string {
  const name = typeof given === "string" ? given.trim() : "";
  if (name === "" || name.length > MAX_NAME || /[\p{Cc}\p{Surrogate}]/u.test(name))
    refuse(`a knob needs a name of up to ${MAX_NAME} characters, and got ${describe(given)}`);
  return name;
}

function asNumber(what: string, value: unknown): number {
  if (!Number.isFinite(value))
    refuse(`a knob's ${what} must be a number, and got ${describe(value)}`);
  return value as number;
}

function declare(
  name: string,
  given: unknown,
  range: { min?: unknown; max?: unknown },
): Declaration {
  const initial = asNumber("value", given ?? range.min ?? 0);
  const min = asNumber("min", range.min ?? Math.min(0, 2 * initial));
  const max = asNumber("max", range.max ?? (initial > 1 ? 2 * initial : Math.max(1, min + 1)));
  if (min >= max) refuse(`the knob ${name} has min ${min}, which is not below its max ${max}`);
  if (initial < min || initial > max)
    refuse(`the knob ${name} starts at ${initial}, outside its range of ${min} to ${max}`);
  const known = declared.get(name);
  // Inside a function, this runs on every frame.
  if (known?.run === current && known.initial === initial && known.min === min && known.max === max)
    return known;
  if (!known && declared.size >= MAX_KNOBS) refuse(`a piece holds at most ${MAX_KNOBS} knobs`);
  const declaration = { initial, min, max, run: current };
  claim(`knob:${name}`, () => declared.set(name, declaration), `${initial} ${min} ${max}`);
  return declaration;
}

function knob(given: unknown, initial?: unknown, range?: unknown): LiveValue {
  const name = asName(given);
  if (range !== undefined && (typeof range !== "object" || Array.isArray(range)))
    refuse(`a knob's range is { min, max }, and got ${describe(range)}`);
  // With a name alone, it reads a knob that is declared elsewhere.
  const isReading = initial === undefined && range === undefined;
  const known = isReading ? declared.get(name) : undefined;
  if (isReading && !known) refuse(`no block declares the knob ${name}; give it a value`);
  const own = known ?? declare(name, initial, range ?? {});
  return liveValue("knob", () => valueOf(name, declared.get(name) ?? own));
}

function set(given: unknown, value: unknown, initial?: number): void {
  const [name, position] = [asName(given), { value: asNumber("value", value), initial }];
  claim(`knob-position:${name}`, () => positions.set(name, position), String(position.value));
}

export function installKnobs(): void {
  publish("knob", Object.assign(knob, { set }));
  setDefault("knob", (name) => declared.delete(name));
  setDefault("knob-position", (name) => positions.delete(name));
}

export function describeKnobs(): object[] {
  const all = [...declared].sort(([a], [b]) => (a < b ? -1 : 1));
  return all.map(([name, declaration]) => {
    const { initial, min, max, run } = declaration;
    return { name, value: valueOf(name, declaration), initial, min, max, block: run.block.name };
  });
}
