// Takes the frames of a look, and of a feed.
import type { Framebuffer } from "hydra-synth";
import type { Canvas } from "./canvas.ts";
import { HEADER_BYTES, PACKET, type Look } from "./protocol.ts";

/** Two equal frames closer than this prove nothing, since slow motion is lost in 8 bits. */
const STILL_MS = 150;
const LEASE_MS = 1000;

export interface Scene {
  canvas: Canvas;
  /** Of one output, or of the screen. */
  picture(output: number | null): Framebuffer;
  /** Ends with the first frame that is drawn after this long. */
  pass(milliseconds: number): Promise<void>;
  send(packet: ArrayBuffer): unknown;
}

function isSame(a: ArrayBuffer, b: ArrayBuffer): boolean {
  const [first, second] = [new Uint32Array(a, HEADER_BYTES), new Uint32Array(b, HEADER_BYTES)];
  return first.length === second.length && first.every((pixel, index) => pixel === second[index]);
}

/** A single picture goes with an earlier frame, to measure motion by. */
export async function shoot(scene: Scene, look: Look, id: number): Promise<void> {
  // The deck scales the rest of the way, with a better filter.
  const take = (): ArrayBuffer =>
    scene.canvas.read(scene.picture(look.output), PACKET.shot, id, look.max_width * 2);
  const first = take();
  await scene.send(first.slice(0));
  for (let index = 1; index < Math.max(2, look.frames); index++) {
    await scene.pass(look.frames > 1 ? (look.seconds * 1000) / (look.frames - 1) : 0);
    let shot = take();
    if (look.frames === 1 && isSame(first, shot)) shot = await scene.pass(STILL_MS).then(take);
    await scene.send(shot);
  }
}

/** Sends frames for as long as the deck keeps asking, and drops them while one is on its way. */
export class Feed {
  private readonly leases = new Map<number, number>();
  private due = 0;
  private isSending = false;

  renew(fps: number): void {
    this.leases.set(fps, performance.now() + LEASE_MS);
  }

  async afterFrame(scene: Scene): Promise<void> {
    const now = performance.now();
    for (const [fps, until] of this.leases) if (until < now) this.leases.delete(fps);
    if (this.leases.size === 0 || this.isSending || now < this.due) return;
    const interval = 1000 / Math.max(...this.leases.keys());
    this.due = Math.max(this.due + interval, now + interval / 2);
    this.isSending = true;
    try {
      await scene.send(scene.canvas.read(scene.picture(null), PACKET.frame, 0));
    } finally {
      this.isSending = false;
    }
  }
}
