// Video, cameras and the screen, behind as much of a video element as sketches use.
import { describe, Refusal } from "../runtime/problems.ts";
import type { Playable } from "../runtime/surface.ts";
import { now } from "../runtime/timers.ts";
import { host, type Opened, type TextureHandle } from "./host.ts";

/** As in browsers. */
const MAX_RATE = 16;

function within(name: string, value: unknown, max: number): number {
  if (Number(value) >= 0 && Number(value) <= max) return Number(value);
  const message = `${name} must be from 0 to ${max}, and got ${describe(value)}`;
  throw new Refusal({ kind: "argument", message, word: name });
}

export class Clip implements Playable {
  videoWidth: number;
  videoHeight: number;
  readonly duration: number;
  loop = true;
  paused = false;
  fault?: string;
  readonly #opened: Opened;
  readonly #texture = host.texture(1, 1);
  #rate = 1;
  #time = 0;
  /** Its clock starts with its first frame, so a render begins with that frame. */
  #playedAt?: number;
  #hasSought = false;

  constructor(opened: Opened) {
    this.#opened = opened;
    ({ width: this.videoWidth, height: this.videoHeight, duration: this.duration } = opened);
    this.fault = opened.fault;
  }

  get currentTime(): number {
    return this.#time;
  }

  set currentTime(seconds: number) {
    this.#time = within("currentTime", Math.max(0, seconds), 1e9);
    this.#hasSought = true;
    host.seek(this.#opened.handle, this.#time);
  }

  get playbackRate(): number {
    return this.#rate;
  }

  set playbackRate(rate: number) {
    this.#rate = within("playbackRate", rate, MAX_RATE);
  }

  play(): Promise<void> {
    this.paused = false;
    return Promise.resolve();
  }

  pause(): void {
    this.paused = true;
  }

  close(): void {
    host.close(this.#opened.handle);
  }

  /** The present frame. */
  frame(flip: boolean): TextureHandle {
    if (this.#playedAt === now) return this.#texture;
    const seconds = (now - (this.#playedAt ?? now)) / 1000;
    const speed = this.paused || this.#hasSought ? 0 : this.#rate;
    const step = { seconds, speed, loop: Boolean(this.loop), flip };
    const shown = host.play(this.#opened.handle, this.#texture, step);
    if (!shown) return this.#texture;
    this.#playedAt = now;
    this.#hasSought = false;
    this.#time = shown.time;
    this.fault = shown.fault;
    this.videoWidth = shown.width ?? this.videoWidth;
    this.videoHeight = shown.height ?? this.videoHeight;
    return this.#texture;
  }
}
