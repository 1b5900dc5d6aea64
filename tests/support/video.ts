// A picture that shows its colours and which way is up, and ffmpeg as the reader of files.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { type Answer, type Deck, until } from "./deck.ts";
import { accepted } from "./hydra.ts";

/** Top left, top right, bottom left, bottom right. The wrong YUV matrix moves them by over 15. */
export const QUARTERS = [
  [230, 25, 25],
  [25, 204, 51],
  [25, 51, 230],
  [128, 128, 128],
];

/** Transparent, since the screen ignores alpha and so must every output. */
export const TEST_CARD = (() => {
  const [a, b, c, d] = QUARTERS.map((rgb) => `vec3(${rgb}) / 255.`);
  const glsl = `return vec4(_st.y < .5 ? (_st.x < .5 ? ${a} : ${b}) : (_st.x < .5 ? ${c} : ${d}), 0.);`;
  return `setFunction({ name: "card", type: "src", inputs: [], glsl: "${glsl}" }); card().out()`;
})();

export function isNear(colours: number[][], expected: number[][], levels: number): boolean {
  const wanted = expected.flat();
  return colours.flat().every((level, index) => Math.abs(level - wanted[index]) <= levels);
}

export function assertNear(colours: number[][], expected: number[][], levels: number): void {
  const both = `${JSON.stringify(colours)} is not ${JSON.stringify(expected)}`;
  assert.ok(isNear(colours, expected, levels), both);
}

export function quartersOf(rgb: Buffer, width: number, height: number): number[][] {
  return [1, 3].flatMap((y) =>
    [1, 3].map((x) => {
      const at = 3 * (Math.floor((y * height) / 4) * width + Math.floor((x * width) / 4));
      return [...rgb.subarray(at, at + 3)];
    }),
  );
}

export function ffmpeg(...args: string[]): Buffer {
  return execFileSync("ffmpeg", ["-loglevel", "error", "-nostdin", ...args], { maxBuffer: 1e9 });
}

/** Every frame as RGB, none added or left out. */
export function decode(path: string): Buffer {
  const exact = ["-fps_mode", "passthrough", "-sws_flags", "accurate_rnd+full_chroma_int"];
  return ffmpeg("-i", `file:${path}`, ...exact, "-f", "rawvideo", "-pix_fmt", "rgb24", "-");
}

export function samplesOf(path: string): Float32Array {
  const bytes = ffmpeg("-i", `file:${path}`, "-ac", "1", "-ar", "48000", "-f", "f32le", "-");
  return new Float32Array(new Uint8Array(bytes).buffer);
}

/** The pitch of a plain tone at 48 kHz, from its median period, which a dropout does not move. */
export function hertz(samples: Float32Array): number {
  const rises = [...samples.keys()].filter((at) => samples[at] > 0 && samples[at - 1] <= 0);
  const periods = rises.slice(1).map((at, index) => at - rises[index]);
  return 48_000 / periods.sort((a, b) => a - b)[periods.length >> 1];
}

type Stream = Record<string, string>;

export function probe(path: string): { video: Stream; audio?: Stream; seconds: number } {
  const options = "-loglevel error -count_frames -show_streams -show_format -of json".split(" ");
  const report = execFileSync("ffprobe", [...options, `file:${path}`]).toString();
  const { streams, format } = JSON.parse(report);
  const [video, audio] = ["video", "audio"].map((type) =>
    streams.find((stream: Stream) => stream.codec_type === type),
  );
  return { video, audio, seconds: Number(format.duration) };
}

/** Waits until an output sends frames. */
export function flowing(deck: Deck): Promise<void> {
  return until(async () => (await outputs(deck)).some((it) => it.state === "live" && it.fps > 0));
}

/** The status of each running output. */
export async function outputs(deck: Deck): Promise<Answer[]> {
  return (await accepted(deck.call("hydra_video_out"))).outputs;
}
