// What the deck and a tab say to each other. `crates/tabs/src/protocol.rs` is the other side.
import type { Snapshot } from "../runtime/inputs.ts";
import type { Problem } from "../runtime/problems.ts";
import type { Block } from "../runtime/runs.ts";

export type Role = "primary" | "mirror";
export type Author = "agent" | "human" | "deck";

export interface Size {
  width: number;
  height: number;
}

export interface Piece {
  change: number;
  blocks: (Block & { author: Author })[];
  /** The blocks and the settings, as code. */
  program: Block[];
  /** Grows with each change that starts from a clean Hydra. */
  era: number;
  fadeSeconds: number;
  /** The last change was asked to replace a person's work. */
  take: boolean;
}

export interface Clock {
  time: number;
  speed: number;
  /** When `time` was read, on `Date.now`'s scale. */
  at: number;
  /** The engine cannot run all of the piece, so it may not know the speed. */
  isPartial: boolean;
}

export interface Activity {
  time: number;
  client: string | null;
  tool: string;
  subject: string | null;
  error: string | null;
  say: string | null;
}

export interface Knob {
  name: string;
  value: number;
  min: number;
  max: number;
  learning?: boolean;
  controller?: unknown;
}

export interface Cue {
  id: number;
  author: Author;
  client: string | null;
  summary: string;
  code: string | null;
}

export interface Show {
  on: boolean;
  allow: string[];
  settings: { allow_strobes: boolean; fps: number };
  alerts: { system: string; code: string; say: string }[];
}

export interface Topics {
  show: Show;
  cues: Cue[];
  piece: Piece;
  clock: Clock;
  inputs: Snapshot;
  knobs: Knob[];
  activity: Activity[];
  incident: { time: string; say: string };
}

export interface Look {
  output: number | null;
  max_width: number;
  frames: number;
  seconds: number;
}

export type Request =
  | { type: "check"; program: Block[]; written: string[] }
  | { type: "look"; look: Look; draft: Block[] | null }
  | { type: "editor" };

export interface Report {
  errors: Problem[];
  warnings: Problem[];
  blocks: object[];
  console: string[];
}

export interface Status {
  fps: number;
  size?: Size;
  speed?: number;
  bpm?: number;
  sources?: object[];
  controls?: object;
  /** The last change that has been played. */
  change?: number;
}

/** One section of an editor's text. The deck finds them, so that the parser exists once. */
export interface Span {
  /** Empty for what lies above the first marker. */
  name: string;
  code: string;
  line: number;
  first_line: number;
}

export const PACKET = { shot: 1, frame: 2, sound: 3 };
export const HEADER_BYTES = 24;

/** A binary message with room for `bytes` of data. A sound's rate takes the place of the width. */
export function newPacket(
  kind: number,
  id: number,
  size: Size,
  time: number,
  bytes: number,
): ArrayBuffer {
  const packet = new ArrayBuffer(HEADER_BYTES + bytes);
  new Uint32Array(packet, 0, 4).set([kind, id, size.width, size.height]);
  new Float64Array(packet, 16, 1)[0] = time;
  return packet;
}
