// `a`. hydra-synth's own code makes the bins and the beats; the deck stands in for its analyser.
import { callBack } from "./exceptions.ts";
import { describe, here, Refusal } from "./problems.ts";
import { claim, current, setDefault } from "./runs.ts";
import { hydra } from "./surface.ts";

interface Analyser {
  get(): unknown;
}

interface Audio {
  bins: number[];
  fft: number[];
  vol: number;
  isDrawing: boolean;
  meyda?: Analyser;
  onBeat(): void;
  show(): void;
  hide(): void;
}

const BANDS = 24;
const MAX_BINS = 1024;
const SILENCE = Array<number>(BANDS).fill(0);
const DEFAULTS = { setBins: 4, setSmooth: 0.4, setCutoff: 2, setScale: 10 };

let audio: Audio | undefined;
let loudness: number[] | undefined;
let hasHeard = false;

export function hear(bands?: number[]): void {
  loudness = bands;
  hasHeard ||= bands !== undefined;
}

const deckAnalyser: Analyser = {
  get() {
    const bands = Float32Array.from(loudness ?? SILENCE);
    const total = bands.reduce((sum, band) => sum + band, 0);
    const count = audio?.bins.length ?? 0;
    // With more bins than bands, hydra-synth would throw on every frame.
    const stretch = (_: unknown, bin: number): number =>
      bands[Math.floor((bin * BANDS) / count)] ?? 0;
    const specific = count > BANDS ? Float32Array.from({ length: count }, stretch) : bands;
    return { loudness: { specific, total } };
  },
};

function checked(setter: string, given: unknown): number {
  const value = Number(given);
  const isBins = setter === "setBins";
  if (isBins ? Number.isInteger(value) && value >= 0 && value <= MAX_BINS : Number.isFinite(value))
    return value;
  const wanted = isBins ? `a whole number up to ${MAX_BINS}` : "a number";
  const message = `a.${setter} needs ${wanted}, and got ${describe(given)}`;
  throw new Refusal({ kind: "argument", message, word: setter });
}

export function installAudio(): void {
  const a = (audio = hydra.synth.a as Audio | undefined);
  if (!a) return;
  const restorers: Record<string, () => void> = {};
  const methods = a as unknown as Record<string, (value?: number) => void>;

  for (const [setter, initial] of Object.entries(DEFAULTS)) {
    const set = (methods[setter] as (value: number) => void).bind(a);
    restorers[setter] = () => set(initial);
    methods[setter] = (given) => {
      const value = checked(setter, given);
      claim(`audio:${setter}`, () => set(value), String(value));
    };
  }

  const [show, hide] = [a.show.bind(a), a.hide.bind(a)];
  restorers.meter = hide;
  a.show = () => claim("audio:meter", show);
  a.hide = () => claim("audio:meter", hide);

  let onBeat = (): void => {};
  let ownAnalyser = a.meyda;
  restorers.onBeat = () => (onBeat = () => {});
  Object.defineProperties(a, {
    onBeat: {
      configurable: true,
      get: () => onBeat,
      set(callback: (() => void) | undefined) {
        const [run, site] = [current, here()];
        const guarded = (): void => callBack(run, () => callback?.call(a), site);
        claim("audio:onBeat", () => (onBeat = guarded));
      },
    },
    meyda: {
      configurable: true,
      // Once the deck stops listening, silence lets the bins fall. A page may have its own microphone.
      get: () => (loudness || (hasHeard && !ownAnalyser) ? deckAnalyser : ownAnalyser),
      set: (analyser: Analyser) => (ownAnalyser = analyser),
    },
  });
  setDefault("audio", (name) => restorers[name]?.());
}

/** For the dry run, so that a mistake in `onBeat` shows before the music starts. */
export function rehearseBeat(): void {
  audio?.onBeat();
}

export function describeAudio(): object | undefined {
  if (!audio) return undefined;
  const { smooth, cutoff, scale } = audio as unknown as Record<string, unknown>;
  const finite = (value: unknown): number => (Number.isFinite(value) ? (value as number) : 0);
  return {
    bins: audio.bins.length,
    smooth: finite(smooth),
    cutoff: finite(cutoff),
    scale: finite(scale),
    show: Boolean(audio.isDrawing),
    fft: Array.from(audio.fft, finite),
    vol: finite(audio.vol),
  };
}
