// Live inputs. The deck gathers them once, and hands every surface the same snapshot.
import { hear, installAudio } from "./audio.ts";
import { installKnobs, turnKnobs } from "./knobs.ts";
import { installMidi, receiveMidi, type MidiSnapshot } from "./midi.ts";
import { installOsc, receiveOsc, type OscMessage } from "./osc.ts";
import { followTempo } from "./settings.ts";
import { rehearseWallClock } from "./wall-clock.ts";

/** Each snapshot is whole, so a surface may miss any of them. */
export interface Snapshot {
  /** The 24 Bark bands of the latest sound, while the deck listens. */
  loudness?: number[];
  /** Knobs that are moving, or whose place the piece does not hold yet. */
  knobs?: Record<string, number>;
  /** The tempo of a MIDI clock or of taps, on the same terms. */
  bpm?: number;
  midi?: MidiSnapshot;
  osc?: OscMessage[];
  /** The piece is being played ahead, faster than real time. */
  isRehearsal?: boolean;
}

export function installInputs(): void {
  installAudio();
  installKnobs();
  installMidi();
  installOsc();
}

/** Call at any time after `install`. It runs the sketches' MIDI and OSC listeners. */
export function receiveInputs(snapshot: Snapshot): void {
  if (snapshot.isRehearsal) rehearseWallClock();
  hear(snapshot.loudness);
  turnKnobs(snapshot.knobs ?? {});
  followTempo(snapshot.bpm);
  receiveMidi(snapshot.midi ?? { ports: [], messages: [] });
  receiveOsc(snapshot.osc ?? []);
}
