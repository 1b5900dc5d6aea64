// What a page and the frame that runs its sketches may ask of each other. The frame runs other
// people's code, so all that it can do is report, and ask for files that a sketch could read anyway.
import type { Snapshot } from "../../runtime/inputs.ts";
import type { Problem } from "../../runtime/problems.ts";
import type { Block } from "../../runtime/runs.ts";
import type { Clock, Look, Piece, Report, Size, Status } from "../protocol.ts";

export interface Setup {
  /** A scratch stage draws only when told to, and opens no device. */
  isScratch: boolean;
  /** Wins over the piece's own size. */
  size?: Size;
  /** Crop the picture to fill the frame, in place of showing all of it. */
  fills?: boolean;
}

export interface Stage {
  /** False if the piece needs a clean stage. */
  play(piece: Piece): Promise<boolean>;
  check(program: Block[], written: string[]): Promise<Report>;
  /** Answers whether the picture moves in steps. */
  look(look: Look, id: number, draft: Block[] | null): Promise<boolean>;
  clock(clock: Clock): void;
  inputs(snapshot: Snapshot): void;
  feed(fps: number): void;
  event(type: string, init: MouseEventInit & KeyboardEventInit): void;
}

export interface Host {
  status(status: Status): void;
  problems(problems: Problem[]): void;
  packet(packet: ArrayBuffer): void;
  contextLost(): void;
  locate(kind: string, target: string): Promise<string>;
  p5(): Promise<string>;
}
