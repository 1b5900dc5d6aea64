// Finds the Hydra in someone else's page.
import type Hydra from "hydra-synth";
import type { Output } from "hydra-synth";
import { globals } from "../runtime/surface.ts";
import { sleep } from "../tab/natives.ts";

const POLL_MS = 250;

function isHydra(value: unknown): value is Hydra {
  try {
    const { synth, o, sandbox } = value as Hydra;
    return Boolean(synth && sandbox && o[0].fbos);
  } catch {
    // Another origin's frame, or nothing like a Hydra.
    return false;
  }
}

/** For a page that keeps its Hydra to itself, as much as the globals give away. */
async function fromGlobals(): Promise<Hydra> {
  const o = [0, 1, 2, 3].flatMap((index) => (globals[`o${index}`] as Output | undefined) ?? []);
  const { update } = globals;
  // Each frame calls `update` as a method of `synth`.
  const synth = await new Promise((found) => {
    globals.update = function (this: unknown) {
      globals.update = update;
      found(this);
    };
  });
  const sandbox = { set: (name: string, value: unknown) => void (globals[name] = value) };
  return { o, synth, sandbox, regl: Reflect.get(o[0] as Output, "regl") } as Hydra;
}

export async function waitForHydra(): Promise<Hydra> {
  for (;;) {
    const hydra = Object.values(Object.getOwnPropertyDescriptors(window))
      .map(({ value }) => value)
      .find(isHydra);
    if (hydra) return hydra;
    if ((globals.o0 as Output | undefined)?.fbos) return fromGlobals();
    await sleep(POLL_MS);
  }
}
