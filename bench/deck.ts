// Our side: frames through `hydra-deck render`, and the rest through `hydra-deck mcp`.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, BINARY, callTool, Deck } from "../tests/support/deck.ts";
import { NO_NETWORK, type Sketch } from "../tests/support/gallery.ts";
import { megabytes, withDescendants } from "../tests/support/memory.ts";
import { betterOfTwo, median, timed } from "./measure.ts";
import * as side from "./side.ts";

const ENVIRONMENT = { ...side.NO_SHADER_CACHE, ...NO_NETWORK };
const LEAST_FRAME_MS = 1;

async function succeed(client: Client, tool: string, args: object, pictures = 0): Promise<Answer> {
  const answer = await callTool(client, tool, args);
  if (answer.ok && answer.pictures.length === pictures) return answer;
  throw new Error(`${tool} failed: ${answer.say ?? answer.look_error}`);
}

const play = (client: Client, code: string): Promise<Answer> =>
  succeed(client, "hydra_sketch", { code, look: true }, 1);

/** `render` reads every frame back, and writes it to the null device. Its start-up is subtracted. */
async function timeFrames(deck: Deck, code: string): Promise<number> {
  writeFileSync(join(deck.folder, "sketch.js"), code);
  const render = async (frames: number): Promise<void> => {
    const size = `${side.SIZE.width}x${side.SIZE.height}`;
    const args = `render sketch.js --size ${size} --frames ${frames} -o -`.split(" ");
    const [exit] = await once(
      spawn(BINARY, args, { cwd: deck.folder, env: deck.env, stdio: "ignore" }),
      "close",
    );
    if (exit !== 0) throw new Error(`render ended with ${exit}`);
  };
  const quickest = (frames: number) => betterOfTwo(() => timed(() => render(frames)));
  const short = await quickest(side.WARM_UP_FRAMES);
  const long = await quickest(side.WARM_UP_FRAMES + side.TIMED_FRAMES);
  // Start-up varies by more than a still picture's frames take.
  return Math.max((long - short) / side.TIMED_FRAMES, LEAST_FRAME_MS);
}

async function timeCalls(deck: Deck, sketches: Sketch[], samples: side.Samples): Promise<string> {
  const client = await deck.mcp();
  const afterPause = (call: () => Promise<unknown>): Promise<number> =>
    sleep(side.PAUSE_MS).then(() => timed(call));
  await play(client, side.WARM_UP);
  // Flashes are still measured, but a sketch that has too many is timed like any other.
  await deck.cli(["show", "set", "--strobes", "on"]);
  for (const { code } of sketches) {
    samples.newCode.push(await afterPause(() => play(client, code)));
    const looks = [];
    for (let look = 0; look < side.LOOKS; look++) {
      looks.push(
        await afterPause(() => succeed(client, "hydra_look", { max_width: side.LOOK_WIDTH }, 1)),
      );
    }
    samples.look.push(median(looks));
    const edited = side.withOtherNumbers(code);
    if (edited !== code) samples.numbers.push(await afterPause(() => play(client, edited)));
  }
  const proxy = (client.transport as unknown as { pid: number }).pid;
  samples.memory.push(megabytes([proxy, ...withDescendants(deck.pid)]));
  return (await succeed(client, "hydra_state", {})).engine.adapter.name;
}

/** On a deck of its own, which has seen none of the code. */
async function timeDryRuns(deck: Deck, sketches: Sketch[], samples: side.Samples): Promise<void> {
  const client = await deck.mcp();
  await succeed(client, "hydra_check", { code: side.WARM_UP });
  for (const { code } of sketches) {
    await sleep(side.PAUSE_MS);
    samples.dryRun.push(await timed(() => succeed(client, "hydra_check", { code })));
  }
}

async function withNewDeck<Result>(work: (deck: Deck) => Promise<Result>): Promise<Result> {
  const deck = new Deck(undefined, ENVIRONMENT);
  return work(deck).finally(() => deck.dispose());
}

/** Adds to `samples`, and returns the name of the graphics adapter. */
export async function measureDeck(sketches: Sketch[], samples: side.Samples): Promise<string> {
  await withNewDeck(async (deck) => {
    for (const { code } of sketches) samples.frame.push(await timeFrames(deck, code));
  });
  await withNewDeck((deck) => timeDryRuns(deck, sketches, samples));
  const adapter = await withNewDeck((deck) => timeCalls(deck, sketches, samples));
  for (const { code } of side.coldStartSketches(sketches)) {
    samples.coldStart.push(
      await withNewDeck((deck) => timed(async () => play(await deck.mcp(), code))),
    );
  }
  return adapter;
}
