// Measures what a real NDI receiver sees during edits and crashes. docs/show.md has the method.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { callTool, Deck, until } from "../tests/support/deck.ts";
import { accepted, OPERATOR, write } from "../tests/support/hydra.ts";
import { enterPrivateNetwork, ndiRuntime, Receiver } from "../tests/support/ndi.ts";
import { median, timed } from "./measure.ts";
import { DEFINE_STAMP, fresh, latency, STAMPED } from "./stamp.ts";

const EDITS = 40;
const CRASHES = 5;
const CHAINS = [
  "osc(N, 0.03, 1.2).kaleid(5).rotate(0.2)",
  "noise(N / 5, 0.05).color(1, 0.4, 0.8).modulate(osc(4, 0.02), 0.1)",
  "src(o0).scale(1.01).blend(osc(N, 0.03, 1).posterize(6), 0.1)",
  "shape(N, 0.4, 0.2).repeat(3, 2).scrollX(0, 0.02).add(gradient(0.1), 0.4)",
];

/** A shader that the driver has never compiled. */
function sketch(index: number): string {
  const chain = CHAINS[index % CHAINS.length].replace("N", String(8 + Math.random() * 8));
  return `${chain}${STAMPED}.out()`;
}

const reason = enterPrivateNetwork();
assert.ok(!reason, reason);
const deck = await Deck.start(undefined, ndiRuntime());
let receiver: Receiver | undefined;
try {
  await write(deck, "stamp", DEFINE_STAMP);
  await write(deck, "base", sketch(0));
  const { outputs } = await accepted(
    deck.call("hydra_video_out", { action: "start", kind: "ndi" }),
  );
  const { frames } = (receiver = new Receiver(outputs[0].pid));
  await until(() => frames.length > 60);
  await accepted(deck.call("show_start", { allow: ["block:base"] }, OPERATOR));
  const client = await deck.mcp();

  const longestGap = async (work: () => Promise<unknown>): Promise<number> => {
    const from = frames.length - 1;
    await work();
    const times = fresh(frames.slice(from)).map(({ at }) => at);
    return Math.max(...times.slice(1).map((time, index) => time - times[index]));
  };
  const writes: number[] = [];
  const edits = (tool: string, more: object) => async (): Promise<void> => {
    for (let index = 0; index < EDITS / 2; index++) {
      const args = { name: "base", code: sketch(index), ...more };
      writes.push(await timed(() => accepted(callTool(client, tool, args))));
      await sleep(300);
    }
  };
  const rows: Record<string, number> = {
    "Longest gap, no edits": await longestGap(() => sleep(10_000)),
    "Longest gap, cuts": await longestGap(edits("hydra_block", {})),
    "Longest gap, fades": await longestGap(edits("hydra_crossfade", { seconds: 0.2 })),
    "An agent's write during a show": median(writes),
  };

  const recovery = async (
    victim: () => Promise<number>,
    signal: string,
    isBack: (struck: number) => unknown,
  ): Promise<number> => {
    const times = [];
    for (let count = 0; count < CRASHES; count++) {
      await sleep(2500);
      process.kill(await victim(), signal);
      const struck = Date.now();
      times.push(await timed(() => until(() => isBack(struck))));
    }
    return median(times);
  };
  const engine = async (): Promise<number> => (await deck.call("hydra_state")).engine.pid;
  const isReceived = (struck: number): boolean => {
    const last = frames.at(-1)!;
    return last.at - latency(last) > struck + 1;
  };
  rows["Engine killed, to a new frame received"] = await recovery(engine, "SIGKILL", isReceived);
  rows["Engine frozen, to a new frame received"] = await recovery(engine, "SIGSTOP", isReceived);
  // A new sender may get another port, which a receiver with no discovery cannot follow.
  const isSent = async (): Promise<boolean> => {
    const answer = await deck.call("hydra_video_out").catch(() => undefined);
    return answer?.outputs[0].sent > 0;
  };
  deck.spawn(["watch", "--reopen"]);
  rows["Deck killed, to a new frame sent"] = await recovery(
    async () => deck.pid,
    "SIGKILL",
    isSent,
  );
  for (const [name, time] of Object.entries(rows))
    console.log(`| ${name} | ${time.toFixed(0)} ms |`);
} finally {
  receiver?.end();
  await deck.dispose();
}
