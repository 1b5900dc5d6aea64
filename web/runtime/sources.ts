// The sources `s0` to `s3`: what each holds, and `initImage`.
import type { Source, Texture } from "hydra-synth";
import { permit } from "./confinement.ts";
import { needsBrowser } from "./exceptions.ts";
import { asksServers, asTarget, during } from "./loads.ts";
import { closeMoving, movingMethods } from "./moving.ts";
import { fail, here } from "./problems.ts";
import { claim, current, owner, setDefault } from "./runs.ts";
import { hydra, surface } from "./surface.ts";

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

export const sourceStates = new Map<Source, SourceState>();

let clearSource: (this: Source) => void;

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

export function installSources(): void {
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
}
