// `loadScript`, and how a block names what it loads and waits for it.
import { explain } from "./exceptions.ts";
import { redirectImports } from "./imports.ts";
import { describe, here, Refusal } from "./problems.ts";
import { claim, current, enter, type Run } from "./runs.ts";
import { globals, hydra, surface } from "./surface.ts";

const MAX_NOTED_LOADS = 1000;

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

export function installLoads(): void {
  globals.loadScript = loadScript;
  Object.assign(hydra, { loadScript });
}
