// Plays a long show with edits, fades, cues and video out, and fails unless memory and handles stay
// flat. docs/show.md has the method.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { randomNumbers } from "../tests/support/chains.ts";
import { callTool, Deck } from "../tests/support/deck.ts";
import { accepted, OPERATOR, write } from "../tests/support/hydra.ts";
import { megabytes, withDescendants } from "../tests/support/memory.ts";
import { enterPrivateNetwork, ndiRuntime, Receiver } from "../tests/support/ndi.ts";
import { median } from "./measure.ts";

const { values } = parseArgs({ options: { minutes: { type: "string", default: "30" } } });
const SAMPLE_MS = 10_000;
const MAX_GROWTH = { megabytes: 1.05, files: 1.05, threads: 1.05 };
const TEXTURES = [
  "osc(N, 0.03, 1)",
  "noise(N / 4, 0.05)",
  "shape(N, 0.4, 0.3)",
  "src(o1).scale(1.0N)",
];

type Usage = Record<keyof typeof MAX_GROWTH, number>;

function usage(deck: Deck): Usage {
  const pids = withDescendants(deck.pid);
  const count = (folder: string): number =>
    pids.reduce((sum, pid) => sum + readdirSync(`/proc/${pid}/${folder}`).length, 0);
  return {
    megabytes: Math.round(megabytes(pids, "Anonymous")),
    files: count("fd"),
    threads: count("task"),
  };
}

const reason = enterPrivateNetwork();
assert.ok(!reason, reason);
const deck = await Deck.start(undefined, ndiRuntime());
const [random, samples] = [randomNumbers(5), [] as Usage[]];
const outcomes: Record<string, number> = {};
let receiver: Receiver | undefined;
try {
  await accepted(deck.call("hydra_transport", { width: 640, height: 360, bpm: 120 }));
  await write(deck, "fx", "osc().out(o1)");
  await write(deck, "base", "src(o1).modulate(osc(3, 0.02), knob('bend', 0.1)).out()", OPERATOR);
  const { outputs } = await accepted(
    deck.call("hydra_video_out", { action: "start", kind: "ndi", name: "Soak" }),
  );
  receiver = new Receiver(outputs[0].pid);
  await accepted(deck.call("show_start", { allow: ["block:fx", "knob:bend"] }, OPERATOR));
  const client = await deck.mcp();
  deck.spawn(["watch"]).stdout.resume();

  const block = (): object => {
    const texture = TEXTURES[Math.floor(random() * TEXTURES.length)].replace(
      "N",
      String(3 + Math.floor(random() * 9)),
    );
    return { name: "fx", code: `${texture}.hue(${random()}).out(o1)` };
  };
  const moves = [
    () => callTool(client, "hydra_block", { ...block(), look: true }),
    () => callTool(client, "hydra_crossfade", { ...block(), seconds: 2 }),
    () => callTool(client, "hydra_knob", { name: "bend", value: random(), glide: 1 }),
    () => callTool(client, "hydra_crossfade", { ...block(), seconds: 1, at: "beat" }),
    () => callTool(client, "hydra_preview", block()),
    () => callTool(client, "hydra_block", { ...block(), at: "cue" }),
    () => deck.call("hydra_cue", { action: "take" }, OPERATOR),
    () => callTool(client, "hydra_hush"),
  ];
  const started = Date.now();
  for (let turn = 0; Date.now() - started < Number(values.minutes) * 60_000; turn++) {
    const { error = "ok" } = await moves[turn % moves.length]();
    outcomes[error] = (outcomes[error] ?? 0) + 1;
    await sleep(500);
    if (samples.length < (Date.now() - started) / SAMPLE_MS) samples.push(usage(deck));
  }
  const { incidents } = await deck.call("hydra_state");
  console.log({ outcomes, frames: receiver.frames.length, incidents });
  assert.deepEqual(incidents, []);
} finally {
  receiver?.end();
  await deck.dispose();
}

const sixth = Math.floor(samples.length / 6);
const typical = (part: number, name: keyof Usage): number =>
  median(samples.slice(part * sixth, (part + 1) * sixth).map((sample) => sample[name]));
const names = Object.keys(MAX_GROWTH) as (keyof Usage)[];
for (const name of names)
  console.log(name, [0, 1, 2, 3, 4, 5].map((part) => typical(part, name)).join(" "));
// Caches fill during the first third.
for (const name of names)
  assert.ok(typical(5, name) <= typical(2, name) * MAX_GROWTH[name], `${name} grew`);
