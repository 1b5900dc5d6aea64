// NDI, to a real receiver.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { type TestContext, test } from "node:test";
import { Deck, isAlive, until } from "./support/deck.ts";
import { accepted, RED, write } from "./support/hydra.ts";
import { enterPrivateNetwork, ndiRuntime, Receiver } from "./support/ndi.ts";
import { newProfile, openPage } from "./support/page.ts";
import { flowing, isNear, outputs, QUARTERS, TEST_CARD } from "./support/video.ts";

const skip = enterPrivateNetwork();
/** NDI's compression is lossy. */
const LEVELS = 20;

async function playing(t: TestContext, code: string) {
  const deck = await Deck.start(t, ndiRuntime());
  await accepted(deck.call("hydra_transport", { width: 320, height: 180 }));
  await write(deck, "card", code);
  return deck;
}

async function send(t: TestContext, deck: Deck, options = {}) {
  const start = { action: "start", kind: "ndi", ...options };
  const output = (await accepted(deck.call("hydra_video_out", start))).outputs.at(-1);
  return { output, receiver: receive(t, output.pid) };
}

function receive(t: TestContext, pid: number): Receiver {
  const receiver = new Receiver(pid);
  t.after(() => receiver.end());
  return receiver;
}

/** Waits for a frame, from now on, with these colours. */
async function sees({ frames }: Receiver, colours: number[][]) {
  const earlier = frames.length;
  await until(() => frames.slice(earlier).some((it) => isNear(it.quarters, colours, LEVELS)));
  return frames.at(-1);
}

test("NDI from the engine", { skip }, async (t) => {
  const deck = await playing(t, TEST_CARD);
  const listens = () => /:1749 0+:0000 0A/.test(readFileSync("/proc/net/tcp", "utf8"));
  assert.ok(!listens(), "port 5961 is closed until NDI is asked for");
  const { output, receiver } = await send(t, deck);

  await t.test("a receiver gets the picture, the right way up, and is counted", async () => {
    assert.ok(listens());
    assert.match(output.seen_as, / \(Hydra\)$/);
    await flowing(deck);
    const { width, height } = await sees(receiver, QUARTERS);
    assert.deepEqual([width, height], [320, 180]);
    await until(async () => (await outputs(deck))[0].receivers === 1);
  });

  await t.test("a second sender has its own name, rate and way up", async (t) => {
    const second = await send(t, deck, { name: "Scène 2", fps: 5, flip: true });
    await sees(second.receiver, [...QUARTERS.slice(2), ...QUARTERS.slice(0, 2)]);
    const { fps, seen_as } = (await outputs(deck))[1];
    assert.match(seen_as, / \(Scène 2\)$/);
    assert.ok(fps > 0 && fps <= 6, `${fps} fps`);

    second.receiver.freeze();
    const { sent } = (await outputs(deck))[1];
    await until(async () => (await outputs(deck))[1].sent > sent + 10);
    const stop = await accepted(deck.call("hydra_video_out", { action: "stop", name: "scène 2" }));
    assert.deepEqual([stop.stopped[0].restarts, stop.outputs[0].pid], [0, output.pid]);
    assert.ok(!isAlive(second.output.pid));
  });

  await t.test("it follows the canvas to a new size", async () => {
    await accepted(deck.call("hydra_transport", { width: 200, height: 300 }));
    await until(() => receiver.frames.at(-1).height === 300);
    await sees(receiver, QUARTERS);
  });

  await t.test("it holds the last frame while the engine gives none", async () => {
    const { pid } = (await accepted(deck.call("hydra_state"))).engine;
    const { sent } = (await outputs(deck))[0];
    const earlier = receiver.frames.length;
    // With the deck stopped too, nothing replaces the engine.
    for (const it of [deck.pid, pid]) process.kill(it, "SIGSTOP");
    await until(() => receiver.frames.length > earlier + 10).finally(() =>
      process.kill(deck.pid, "SIGCONT"),
    );
    const repeats = receiver.frames.length - earlier - ((await outputs(deck))[0].sent - sent);
    assert.ok(repeats >= 3, `${repeats} repeats`);
    assert.ok(isNear(receiver.frames.at(-1).quarters, QUARTERS, LEVELS));
    if (isAlive(pid)) process.kill(pid, "SIGCONT");
    await until(async () => (await outputs(deck))[0].state === "live");
  });

  await t.test("it is back after the deck is killed and started", async () => {
    await deck.kill();
    await until(() => !isAlive(output.pid));
    await deck.start();
    await until(async () => (await outputs(deck))[0].state === "live");
    const [again] = await outputs(deck);
    assert.equal(again.seen_as, output.seen_as);
    await sees(receive(t, again.pid), QUARTERS);
  });

  await t.test("doctor finds the runtime", async () => {
    assert.match((await deck.cli(["doctor"])).stdout, /^ok +ndi +NDI.* 6\.\d/m);
  });
});

test("a running output takes a tab's frames while the piece needs one", { skip }, async (t) => {
  const red = Array(4).fill([255, 0, 0]);
  const deck = await playing(t, RED);
  const { output, receiver } = await send(t, deck);
  await sees(receiver, red);

  await openPage(await newProfile(t), deck, { path: "/out?role=primary" });
  // The engine stops at the first statement, so only a tab can draw the card.
  await write(deck, "card", `document.createElement("p"); ${TEST_CARD}`);
  const { width, height } = await sees(receiver, QUARTERS);
  assert.deepEqual([width, height], [320, 180]);

  await write(deck, "card", RED);
  await sees(receiver, red);
  assert.equal((await outputs(deck))[0].pid, output.pid);
});
