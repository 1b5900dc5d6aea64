// `oscIn`: the arguments of OSC messages, as live values or through a listener.
import { liveValue, type LiveValue } from "./knobs.ts";
import { Listeners, Serials } from "./listeners.ts";
import { describe, Refusal } from "./problems.ts";
import { publish } from "./surface.ts";

/** Oldest first, a snapshot has the latest ones and the last of each address. */
export type OscMessage = [serial: number, address: string, values: unknown[]];

const serials = new Serials();
const listeners = new Listeners<OscMessage>();
let latest = new Map<string, unknown[]>();

export function receiveOsc(messages: OscMessage[]): void {
  const { unseen, past } = serials.take(messages);
  if (unseen.length > 0) latest = new Map(messages.map(([, address, values]) => [address, values]));
  if (!past) for (const message of unseen) listeners.emit(message);
}

function refuse(message: string): never {
  const hint = "Write oscIn('/fader1'), or oscIn.on('/pad', (value) => { … }).";
  throw new Refusal({ kind: "argument", message, hint, word: "oscIn" });
}

function asAddress(given: unknown): string {
  if (typeof given === "string" && given.startsWith("/")) return given;
  return refuse(`an OSC address starts with /, and got ${describe(given)}`);
}

function oscIn(given: unknown, index = 0, fallback = 0): LiveValue {
  const address = asAddress(given);
  return liveValue("oscIn", () => {
    const value = Number(latest.get(address)?.[index] ?? NaN);
    return Number.isFinite(value) ? value : fallback;
  });
}

function on(given: unknown, callback: unknown): void {
  const wanted = asAddress(given);
  if (typeof callback !== "function")
    refuse(`oscIn.on needs a function, and got ${describe(callback)}`);
  listeners.add(([, address, values]: OscMessage) => address === wanted && callback(...values));
}

export function installOsc(): void {
  publish("oscIn", Object.assign(oscIn, { on }));
}
