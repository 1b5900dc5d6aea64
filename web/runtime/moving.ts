// `initVideo`, `initCam` and `initScreen`. A source stays open while its block is edited.
import type { Source, Texture } from "hydra-synth";
import { asTarget, asksServers, during } from "./loads.ts";
import { describe, fail, here, Refusal, warn } from "./problems.ts";
import { claim, current, enter, type Run } from "./runs.ts";
import { sourceStates } from "./sources.ts";
import { surface, type Moving, type MovingKind } from "./surface.ts";

const METHODS = { video: "initVideo", cam: "initCam", screen: "initScreen" };
const MAX_SPEED = 16;
const MAX_OPENING = 16;

interface Wish {
  kind: MovingKind;
  target: string;
  loop: boolean;
  speed: number;
  seek?: number;
  /** For regl's texture. */
  sampling: object;
  run: Run;
  site: string;
  hasComplained?: boolean;
}

interface Slot {
  wish: Wish;
  moving?: Moving;
  texture?: Texture;
  failure?: string;
  /** What it replaces, which plays on until this has a picture. */
  outgoing?: Moving;
}

const slots = new Map<Source, Slot>();
let opening = 0;

export function closeMoving(source: Source): void {
  const slot = slots.get(source);
  slots.delete(source);
  slot?.moving?.close();
  slot?.outgoing?.close();
}

function complain({ kind, run, site }: Wish, reason: string): void {
  const before = current;
  const word = METHODS[kind];
  enter(run);
  // As in a browser, a sketch plays on without its camera.
  if (kind === "video")
    fail({ kind: "load", message: `${word} failed: ${reason}`, site, word, tolerable: true });
  else warn({ message: `${word} has no picture: ${reason}`, site, word });
  enter(before);
}

function note(source: Source, { wish, moving, failure }: Slot): void {
  const reason = failure ?? moving?.fault?.();
  const {
    videoWidth: width = 0,
    videoHeight: height = 0,
    currentTime,
    duration,
  } = moving?.src ?? {};
  const live = width > 0 && reason === undefined;
  const waits = surface.hasBrowser && wish.kind !== "video" ? "pending_permission" : "opening";
  if (reason !== undefined && !wish.hasComplained) complain(wish, reason);
  wish.hasComplained ||= reason !== undefined;
  sourceStates.set(source, {
    slot: source.label,
    kind: wish.kind,
    target: wish.target.slice(0, 500),
    live,
    status: live ? "live" : reason === undefined ? waits : "failed",
    reason,
    size: width > 0 ? { width, height } : undefined,
    ...(wish.kind === "video" && { position: currentTime, duration }),
  });
}

/** Brings `sourceStates` up to date, and warns of sources that have lost their picture. */
export function watchMoving(): void {
  for (const [source, slot] of slots) note(source, slot);
}

function show(source: Source, slot: Slot): void {
  const { wish, moving } = slot;
  if (moving) {
    const { src } = moving;
    if (wish.kind === "video") Object.assign(src, { loop: wish.loop, playbackRate: wish.speed });
    // Each frame fills it. Made from a video, it can get a format that later frames do not fit.
    const shape = [src.videoWidth || 1, src.videoHeight || 1];
    slot.texture ??= source.regl.texture({ shape, ...wish.sampling });
    Object.assign(source, { src, tex: slot.texture, dynamic: true });
    slot.outgoing?.close();
    slot.outgoing = undefined;
  }
  note(source, slot);
}

function open(source: Source, slot: Slot): void {
  const { kind, target, seek = 0, run } = slot.wish;
  const opened =
    opening >= MAX_OPENING
      ? Promise.reject(`more than ${MAX_OPENING} sources are being opened at once`)
      : surface.openMoving(kind, target, { fresh: asksServers(run), seek });
  opening++;
  const settled = opened
    .then(
      (moving) => void (slot.moving = moving),
      (reason: unknown) => void (slot.failure = String(reason)),
    )
    .then(() => {
      opening--;
      if (slots.get(source) === slot) show(source, slot);
      else slot.moving?.close();
    });
  // A person may take any time to allow a camera.
  if (kind === "video" || !surface.hasBrowser) void during(run, settled);
}

function fulfil(source: Source, wish: Wish): void {
  const held = slots.get(source);
  const isSame = held?.wish.kind === wish.kind && held.wish.target === wish.target;
  // A change that seeks opens the video anew, so that it has that frame when it shows.
  const isCued = wish.seek !== undefined && held?.wish.run !== wish.run;
  if (held && isSame && !isCued && held.failure === undefined) {
    // A block that asks again, say on each beat, starts the video again.
    const seek = wish.seek ?? (held.wish.run === wish.run ? 0 : undefined);
    if (held.moving && wish.kind === "video" && held.wish !== wish && seek !== undefined)
      held.moving.src.currentTime = seek;
    if (describe(held.wish.sampling) !== describe(wish.sampling)) held.texture = undefined;
    held.wish = wish;
    show(source, held);
    return;
  }
  const slot = { wish, outgoing: held?.moving ?? held?.outgoing };
  slots.set(source, slot);
  note(source, slot);
  open(source, slot);
}

function numberFrom(name: string, value: unknown, max: number): number {
  if (typeof value === "number" && value >= 0 && value <= max) return value;
  const message = `initVideo's ${name} must be from 0 to ${max}, and got ${describe(value)}`;
  throw new Refusal({ kind: "argument", message, word: name });
}

function init(kind: MovingKind): (this: Source, target?: unknown, options?: object) => void {
  return function (given, options) {
    const { loop = true, speed = 1, seek, ...sampling } = { ...options } as Record<string, unknown>;
    const wish: Wish = {
      kind,
      target: kind === "video" ? asTarget("initVideo", given) : String(given ?? "").trim() || "0",
      loop: Boolean(loop),
      speed: numberFrom("speed", speed, MAX_SPEED),
      seek: seek === undefined ? undefined : numberFrom("seek", seek, 1e9),
      sampling,
      run: current,
      site: here(),
    };
    claim(`source:${this.label}`, () => fulfil(this, wish), wish.target.slice(0, 200));
  };
}

export function movingMethods(): object {
  return { initVideo: init("video"), initCam: init("cam"), initScreen: init("screen") };
}
