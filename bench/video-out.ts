// Measures what a real NDI receiver gets from the engine, and from a tab that plays the same piece.
// docs/video-out.md has the method.

import assert from "node:assert/strict";
import { availableParallelism, cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { requireSameDriver, type Size } from "../tests/support/browser.ts";
import { Deck, until } from "../tests/support/deck.ts";
import { accepted, write } from "../tests/support/hydra.ts";
import { enterPrivateNetwork, ndiRuntime, Receiver } from "../tests/support/ndi.ts";
import { newProfile, openPage } from "../tests/support/page.ts";
import { geometricMean, median } from "./measure.ts";
import { DEFINE_STAMP, fresh, latency, STAMPED } from "./stamp.ts";

const SIZES = [
  { width: 1280, height: 720 },
  { width: 1920, height: 1080 },
];
const SKETCHES = [
  "osc(14, 0.04, 1.3).kaleid(6)",
  "voronoi(8, 0.3, 0.2).color(1, 0.4, 0.8).modulate(osc(4), 0.1)",
  "src(o0).scale(1.01).modulate(noise(2.5, 0.1), 0.01).blend(osc(9, 0.1, 1), 0.1)",
];
const WARM_UP_MS = 2000;
/** Stands in for the part of the stock page that `requireSameDriver` asks. */
const RENDERER = `void (globalThis.stock = { renderer() {
  const gl = document.createElement("canvas").getContext("webgl");
  return gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL);
} })`;

interface Delivery {
  fps: number;
  latency: number;
}

async function delivery(receiver: Receiver, seconds: number): Promise<Delivery> {
  await sleep(WARM_UP_MS);
  const first = receiver.frames.length;
  await sleep(seconds * 1000);
  const arrived = fresh(receiver.frames.slice(first - 1)).slice(1);
  if (arrived.length === 0) throw new Error("no new frame arrived");
  return { fps: arrived.length / seconds, latency: median(arrived.map(latency)) };
}

async function measure(size: Size, inTab: boolean, seconds: number): Promise<Delivery> {
  const deck = await Deck.start(undefined, ndiRuntime());
  const profile = inTab ? await newProfile() : undefined;
  let receiver: Receiver | undefined;
  try {
    await accepted(deck.call("hydra_transport", size));
    if (profile) {
      const page = await openPage(profile, deck, { path: "/out?role=primary" });
      await page.evaluate(RENDERER);
      await requireSameDriver(page, (await deck.call("hydra_state")).engine.adapter.name);
    }
    const start = { action: "start", kind: "ndi", fps: 60 };
    const { outputs } = await accepted(deck.call("hydra_video_out", start));
    receiver = new Receiver(outputs[0].pid);
    await until(() => receiver?.frames.length);
    const each: Delivery[] = [];
    for (const sketch of SKETCHES) {
      const code = `${DEFINE_STAMP} ${sketch}${STAMPED}.out()`;
      await write(deck, "bench", inTab ? `document.createElement("p"); ${code}` : code);
      each.push(await delivery(receiver, seconds));
      assert.equal(receiver.frames.at(-1)?.width, size.width);
      console.error(inTab ? "tab   " : "engine", size, each.at(-1));
    }
    const mean = (key: keyof Delivery): number => geometricMean(each.map((it) => it[key]));
    return { fps: mean("fps"), latency: mean("latency") };
  } finally {
    receiver?.end();
    await profile?.browser()?.close();
    await deck.dispose();
  }
}

const notPrivate = enterPrivateNetwork();
if (notPrivate) throw new Error(notPrivate);
const { values } = parseArgs({ options: { seconds: { type: "string", default: "6" } } });

const rows = [];
for (const size of SIZES) {
  const engine = await measure(size, false, Number(values.seconds));
  const tab = await measure(size, true, Number(values.seconds));
  const ratio = engine.fps / tab.fps;
  const cells = [
    `${size.width}×${size.height}`,
    ...[tab, engine].map(({ fps }) => fps.toFixed(1)),
    `${ratio.toFixed(1)}×${ratio < 2 ? ", missed" : ""}`,
    ...[tab, engine].map(({ latency }) => `${latency.toFixed(0)} ms`),
  ];
  rows.push(`| ${cells.join(" | ")} |`);
}
console.log(`${availableParallelism()} cores of ${cpus()[0].model}\n`);
console.log("| Size | Tab fps | Engine fps | Ratio | Tab latency | Engine latency |");
console.log(["|---|---|---|---|---|---|", ...rows].join("\n"));
