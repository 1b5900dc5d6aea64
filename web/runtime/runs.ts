// Running blocks, and what each has claimed.
//
// Whatever a block sets (an output, the view, `speed`, a function) is a claim. The claim of the
// block with the highest serial is in force; when that block goes, the next one's is. So the
// picture depends on the piece alone, and not on the edits that led to it.

export interface Block {
  name: string;
  code: string;
  serial: number;
  /** If set, it may hold only these, and what no other block uses. */
  confined?: string[];
}

type Apply = () => void;

let runsStarted = 0;

/** One evaluation of a block, and all that it left running. */
export class Run {
  /** The block's name in stack traces. */
  readonly file = `block#${++runsStarted}`;
  readonly claims = new Map<string, Apply>();
  /** What each claim on the clock, the size or the view sets it to. */
  readonly values = new Map<string, string>();
  /** The GLSL of each transform that its chains used, and the stack of one use. */
  readonly uses = new Map<string, { glsl: string; site: string }>();
  readonly reported = new Set<string>();
  /** The files and URLs that it has asked for. */
  readonly loads = new Set<string>();
  needsBrowser = false;
  loading = 0;
  ended = false;

  constructor(
    readonly block: Block,
    /** The caller is asking about this block, rather than replaying it. */
    readonly written: boolean,
  ) {}
}

export const runs = new Map<string, Run>();

/**
 * The run whose code ran last. It stays set after a callback returns, so that the promise
 * continuations which the callback released count as the same run's.
 */
export let current = new Run({ name: "", code: "", serial: -1 }, false);

let onEnter: (run: Run) => void = () => {};

export function watchEntries(watcher: (run: Run) => void): void {
  onEnter = watcher;
}

export function enter(run: Run): void {
  if (run === current) return;
  current = run;
  onEnter(run);
}

const defaults = new Map<string, (name: string) => void>();

/** Says what becomes of `kind:name` when no block claims it. */
export function setDefault(kind: string, restore: (name: string) => void): void {
  defaults.set(kind, restore);
}

export function owner(key: string): Run | undefined {
  let newest: Run | undefined;
  for (const run of runs.values()) {
    if (run.claims.has(key) && (!newest || run.block.serial >= newest.block.serial)) newest = run;
  }
  return newest;
}

let permit: (key: string, value?: string) => void = () => {};

/** `guard` throws if the current block may not make the claim. */
export function guardClaims(guard: typeof permit): void {
  permit = guard;
}

export function claim(key: string, apply: Apply, value?: string): void {
  if (current.ended) return;
  permit(key, value);
  if (value !== undefined) current.values.set(key, value);
  current.claims.set(key, apply);
  if (owner(key) === current) apply();
}

/** Puts the owner's claim on `key` in force, or else the default. */
export function enforce(key: string): void {
  const apply = owner(key)?.claims.get(key);
  const colon = key.indexOf(":");
  if (apply) apply();
  else defaults.get(key.slice(0, colon))?.(key.slice(colon + 1));
}

export function claimed(run: Run, kind: string): string[] {
  return [...run.claims.keys()]
    .filter((key) => key.startsWith(`${kind}:`))
    .map((key) => key.slice(kind.length + 1));
}
