// A transform that paints the time of day across a frame, for tests/support/ndi_receiver.py to read.

import type { Received } from "../tests/support/ndi.ts";

const PERIOD = 2 ** 16;

export const DEFINE_STAMP = `setFunction({
  name: "stamp", type: "color", inputs: [{ type: "float", name: "ms", default: 0 }],
  glsl: \`vec2 at = gl_FragCoord.xy / resolution;
    float bit = mod(floor((ms + 0.5) / exp2(floor(at.x * 16.0))), 2.0);
    return abs(at.y - 0.5) < 0.03 ? vec4(vec3(bit), 1.0) : _c0;\` });`;

export const STAMPED = `.stamp(() => Date.now() % ${PERIOD})`;

/** Milliseconds from a frame's tick to its arrival. */
export function latency({ at, stamp }: Received): number {
  return (at - stamp) % PERIOD;
}

/** Without the repeats of a held frame. */
export function fresh(frames: Received[]): Received[] {
  return frames.filter(({ stamp }, index) => stamp !== frames[index - 1]?.stamp);
}
