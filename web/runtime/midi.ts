// `midiIn`: controllers, notes and the pitch bend, as live values from 0 to 1.
import { liveValue, type LiveValue } from "./knobs.ts";
import { Listeners, Serials } from "./listeners.ts";
import { describe, Refusal } from "./problems.ts";
import { globals, publish } from "./surface.ts";
import { deliver, noteController, requestAccess, setPorts, type Port } from "./web-midi.ts";

export interface MidiSnapshot {
  ports: Port[];
  /** Oldest first: the latest ones, and the last of each controller and note. */
  messages: [serial: number, port: string, bytes: number[]][];
}

interface Reading {
  type: string;
  /** From 1 to 16. */
  channel: number;
  number: number;
  value: number;
}

const ANY_CHANNEL = 0;

const serials = new Serials();
const listeners = new Listeners<Reading & { port: string }>();
const values = new Map<string, number>();

/** The deck opens MIDI ports only for a piece that reads them. */
export let usesMidi = false;

function read([status = 0, first = 0, second = 0]: number[]): Reading | undefined {
  const channel = (status & 0x0f) + 1;
  const readings: Record<number, [string, number, number]> = {
    0x80: ["note", first, 0],
    0x90: ["note", first, second / 127],
    0xb0: ["cc", first, second / 127],
    0xc0: ["program", first, 1],
    0xe0: ["bend", 0, (second * 128 + first - 8192) / 8192],
  };
  const reading = readings[status & 0xf0];
  return reading && { type: reading[0], channel, number: reading[1], value: reading[2] };
}

export function receiveMidi({ ports, messages }: MidiSnapshot): void {
  setPorts(ports);
  const { unseen, past } = serials.take(messages);
  for (const [, port, bytes] of unseen) {
    const reading = read(bytes);
    if (reading) {
      const { type, number, value } = reading;
      for (const channel of [ANY_CHANNEL, reading.channel])
        values.set(`${type} ${number} ${channel}`, value);
      if (type === "cc") noteController(port, bytes);
      if (!past) listeners.emit({ ...reading, port });
    }
    if (!past) deliver(port, bytes);
  }
}

function whole(word: string, what: string, value: unknown, min: number, max: number): number {
  if (Number.isInteger(value) && (value as number) >= min && (value as number) <= max)
    return value as number;
  const message = `midiIn.${word}'s ${what} must be from ${min} to ${max}, and got ${describe(value)}`;
  throw new Refusal({ kind: "argument", message, word });
}

function watch(type: string, number: unknown, channel: unknown): LiveValue {
  const on = channel === undefined ? ANY_CHANNEL : whole(type, "channel", channel, 1, 16);
  const key = `${type} ${whole(type, "number", number, 0, 127)} ${on}`;
  usesMidi = true;
  return liveValue(type, () => values.get(key) ?? 0);
}

export function installMidi(): void {
  publish("midiIn", {
    cc: (number: unknown, channel?: unknown) => watch("cc", number, channel),
    note: (number: unknown, channel?: unknown) => watch("note", number, channel),
    bend: (channel?: unknown) => watch("bend", 0, channel),
    on(callback: unknown): void {
      usesMidi = true;
      listeners.add(callback);
    },
  });
  const requestMIDIAccess = (): Promise<object> => {
    usesMidi = true;
    return requestAccess();
  };
  Object.assign(globals.navigator as object, { requestMIDIAccess });
}
