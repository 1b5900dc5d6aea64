// Blocks' images, videos and cameras in someone else's Hydra. The page's own calls stay as they were.
import type { Source } from "hydra-synth";
import { sourceStates } from "../runtime/sources.ts";
import { closeMoving, movingMethods, watchMoving } from "../runtime/moving.ts";
import { owner } from "../runtime/runs.ts";

type Method = (...args: unknown[]) => unknown;

const METHODS = ["init", "initImage", "initVideo", "initCam", "initScreen", "clear"];

export interface Visitors {
  /** The code that runs is a block's. */
  isVisiting(): boolean;
  /** Calls `use` with the address of a file on the deck's machine, or reports why there is none. */
  withImage(target: string, use: (address: string) => void): void;
}

export class Sources {
  constructor(sources: Source[], visitors: Visitors) {
    const ours = movingMethods() as Record<string, Method>;
    for (const source of sources) {
      const methods = source as unknown as Record<string, Method>;
      for (const name of METHODS) {
        const theirs = methods[name]?.bind(source);
        methods[name] = (...args) => {
          if (visitors.isVisiting() && ours[name]) return ours[name].apply(source, args);
          closeMoving(source);
          sourceStates.delete(source);
          if (name !== "initImage" || !visitors.isVisiting()) return theirs?.(...args);
          return visitors.withImage(String(args[0]), (address) => theirs?.(address, args[1]));
        };
      }
    }
  }

  /** Call once a change is whole, so that a source stays open while its block is edited. */
  closeUnclaimed(): void {
    for (const source of sourceStates.keys()) if (!owner(`source:${source.label}`)) source.clear();
  }

  describe(): object[] {
    watchMoving();
    return [...sourceStates.values()];
  }
}
