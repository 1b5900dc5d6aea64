// Measures the real bridge in the simulated TouchDesigner. docs/touchdesigner.md has the method.

import assert from "node:assert/strict";
import { availableParallelism, cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { Rig } from "../tests/support/touchdesigner.ts";
import { median, timed } from "./measure.ts";

const FRAME_MS = 1000 / 60;
const BUDGET_MS = 2;
const OPERATORS = 10_000;
const ROUND_TRIPS = 200;
const IDLE_SECONDS = 5;

function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

function row(work: string, milliseconds: number, target?: number): void {
  const verdict = target ? `${target} ms: ${milliseconds <= target ? "met" : "MISSED"}` : "";
  console.log(`| ${work} | ${Number(milliseconds.toPrecision(3))} ms | ${verdict} |`);
}

/** The time that the bridge took in each frame while `work` went on. */
async function frames(rig: Rig, work: () => Promise<unknown>): Promise<number[]> {
  await rig.td.run("sim.script_seconds.clear(); sim.script_cpu_seconds.clear()");
  await work();
  return rig.td.run("[it * 1000 for it in sim.script_seconds]");
}

async function roundTrips(rig: Rig, pause: () => number): Promise<number[]> {
  const times = [];
  for (let value = 0; value < ROUND_TRIPS; value++) {
    if (pause()) await sleep(pause());
    const args = { path: "/project1/master", name: "Mix", value };
    times.push(await timed(() => rig.ok("par_set", args)));
  }
  assert.equal(await rig.td.value("/project1/master", "Mix"), ROUND_TRIPS - 1);
  return times;
}

const rig = await Rig.start();
try {
  console.log(`${availableParallelism()} cores of ${cpus()[0].model}\n`);
  console.log("| Work | Time | Target |\n|---|---|---|");
  const scattered = await roundTrips(rig, () => 1 + Math.random() * FRAME_MS);
  row("Round trip at a random moment, median", median(scattered), 20);
  row("The same, 90th percentile", percentile(scattered, 0.9));
  row("Round trips back to back, median", median(await roundTrips(rig, () => 0)), 20);

  const idle = await frames(rig, () => sleep(IDLE_SECONDS * 1000));
  row("Idle tick, median", median(idle), 0.05);
  row("Idle tick, mean with the heartbeats", idle.reduce((sum, it) => sum + it) / idle.length);

  // TouchDesigner's operators are not Python's garbage, so the simulator's are taken out of it.
  await rig.td.run(`
for group in range(${OPERATORS / 100}):
    holder = p.op('fx1').create(baseCOMP, f'group{group}')
    for n in range(99): holder.create(noiseTOP, f'noise{n}').par.tz.expr = 'absTime.seconds'
holder.op('noise7')._errors = 'Error'
import gc; gc.freeze()`);
  await rig.ok("system_ping");
  const sweep = await frames(rig, async () => {
    const { scanned, counts } = await rig.ok("node_errors_deep", { path: "/project1/fx1" });
    assert.deepEqual([scanned, counts.error], [OPERATORS + 1, 1]);
  });
  row("Sweep of 10,000 operators, median frame", median(sweep), BUDGET_MS);
  row("The same, longest frame", Math.max(...sweep), BUDGET_MS);
  row("The same, on the processor alone", await rig.td.run("max(sim.script_cpu_seconds) * 1000"));
  row("The same, from start to end", sweep.length * FRAME_MS);

  await rig.td.run(
    "import numpy; out._pixels = numpy.random.rand(1080, 1920, 4).astype('float32')",
  );
  const path = "/project1/out1";
  for (const tool of ["data_pixel_sample", "render_screenshot"]) {
    await rig.ok(tool, { path });
    const during = await frames(rig, () => rig.ok(tool, { path }));
    row(`\`${tool}\` at 1080p, longest frame`, Math.max(...during));
  }
} finally {
  await rig.dispose();
}
