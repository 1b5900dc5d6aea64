// The watchdog, by tool and by command.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, Deck, until } from "./support/deck.ts";
import { strobe } from "./support/flash.ts";
import { accepted, colour, OPERATOR, RED, smallDeck, write } from "./support/hydra.ts";
import { enterPrivateNetwork, ndiRuntime, Receiver } from "./support/ndi.ts";
import { newProfile, openPage } from "./support/page.ts";

const skip = enterPrivateNetwork();
const CALM = "osc(8, 0.05, 1).out()";
const SLOW = "osc(() => { const end = Date.now() + 70; while (Date.now() < end); return 8 }).out()";
/** A busy machine raises these at any time. */
const OF_SPEED = /fps_low|frame_time_high|dropped_frames/;

async function codes(deck: Deck): Promise<string[]> {
  return (await accepted(deck.call("show_health"))).alerts.map(({ code }: Answer) => code);
}

async function reports(deck: Deck, ...wanted: string[]): Promise<void> {
  const found = async () =>
    (await codes(deck)).filter((code) => wanted.includes(code) || !OF_SPEED.test(code)).sort();
  await until(
    async () => (await sleep(100), `${await found()}` === `${wanted.sort()}`),
    15_000,
  ).catch(() => {});
  assert.deepEqual(await found(), wanted);
}

test("the picture: black, solid, strobing, frozen and slow, but not meant to be still", async (t) => {
  const deck = await smallDeck(t);
  const once = () => deck.cli(["watch", "--once"]);
  assert.deepEqual([(await once()).code, await codes(deck)], [0, []]);
  await accepted(deck.call("show_operate", { fps: 5 }, OPERATOR));

  await write(deck, "base", "solid().out()");
  await sleep(600);
  const black = await once();
  assert.equal(black.code, 1);
  assert.match(black.stdout, /^\d\d:\d\d:\d\d {2}bad .*ALERT: output_black: for \d+ s\n$/);
  assert.equal((await deck.cli(["show", "dismiss"])).code, 0);
  assert.equal((await once()).code, 0);

  await write(deck, "base", RED);
  await reports(deck, "output_solid");
  await write(deck, "base", `${strobe(5)}.mult(osc(3, 0).brightness(0.5)).out()`, OPERATOR);
  await reports(deck, "output_strobing");
  await write(
    deck,
    "base",
    "const stop = time + 2.5; osc(8, 0).rotate(() => Math.min(time, stop) / 9).out()",
    OPERATOR,
  );
  await reports(deck, "output_frozen");

  await write(deck, "base", "shape(3).out()", OPERATOR);
  await reports(deck);
  await sleep(5000);
  assert.match((await once()).stdout, /ok {2}hydra [\d.]+ ms {2}all clear/);
  await accepted(deck.call("show_operate", { fps: 30 }, OPERATOR));
  await write(deck, "base", SLOW, OPERATOR);
  await reports(deck, "frame_time_high");

  const { log } = await deck.call("show_health", { log: 100 });
  const ofBlack = log.filter(({ code }: Answer) => code === "output_black");
  assert.deepEqual(
    ofBlack.map(({ event }: Answer) => event),
    ["cleared", "raised"],
  );
});

test("a still picture that a knob has moved is not frozen", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "base", `shape(3, knob("size", 0.2)).out()`);
  await accepted(deck.call("show_start"));
  await reports(deck);
  await accepted(deck.call("hydra_knob", { name: "size", value: 0.6, glide: 3 }, OPERATOR));
  await sleep(7500);
  assert.doesNotMatch(`${await codes(deck)}`, /output_frozen/);
});

test("watch tells of each change once, and reopens a deck that died but not one that was stopped", async (t) => {
  const deck = await smallDeck(t);
  await accepted(deck.call("show_operate", { fps: 1 }, OPERATOR));
  await write(deck, "base", "shape(4, 2).color(0, 1, 0).add(shape(4, 0.1).scrollX(0.4)).out()");
  await accepted(deck.call("show_start"));
  const lines: string[] = [];
  const watcher = deck.spawn(["watch", "--reopen"]);
  createInterface(watcher.stdout).on("line", (line) =>
    lines.push(line.replace(/^\S+ +|hydra \S+ ms +/g, "")),
  );
  await until(() => lines.length === 1);
  await sleep(2500);
  await deck.kill();
  await until(() => lines.length === 4);
  assert.equal(await colour(deck), "00ff00");
  assert.ok((await deck.call("show_status")).on);
  await deck.stop();
  await sleep(2500);
  const dead = "bad  ALERT: deck_dead: no deck is running";
  assert.deepEqual(lines, [
    "ok  all clear",
    dead,
    "The deck is running again.",
    "ok  all clear",
    dead,
  ]);
  assert.equal((await deck.cli(["watch", "--once"])).code, 1);
});

test(
  "a killed or frozen engine returns, while the receiver holds its picture",
  { skip },
  async (t) => {
    const deck = await Deck.start(t, ndiRuntime());
    await accepted(deck.call("hydra_transport", { width: 320, height: 180 }));
    await write(deck, "base", "solid(0, 1, 0).blend(osc(), 0.05).out()");
    const { outputs } = await accepted(
      deck.call("hydra_video_out", { action: "start", kind: "ndi", name: "Watched" }),
    );
    const receiver = new Receiver(outputs[0].pid);
    t.after(() => receiver.end());
    await until(() => receiver.frames.length > 10);

    for (const signal of ["SIGKILL", "SIGSTOP", "SIGKILL", "SIGKILL"]) {
      const { engine, time } = await deck.call("hydra_state");
      process.kill(engine.pid, signal);
      await until(
        async () => ![engine.pid, undefined].includes((await deck.call("hydra_state")).engine?.pid),
      );
      const { sent } = (await deck.call("hydra_video_out")).outputs[0];
      await until(async () => (await deck.call("hydra_video_out")).outputs[0].sent > sent + 5);
      assert.ok((await deck.call("hydra_state")).time > time);
    }
    assert.ok(
      receiver.frames.every(({ quarters }) =>
        quarters.every(([red, green]) => red < 40 && green > 200),
      ),
    );
    await reports(deck, "engine_restarted");

    await write(deck, "base", SLOW);
    await reports(deck, "fps_low");
    receiver.end();
    await reports(deck, "receiver_gone");
  },
);

test("tabs that freeze or go, and sound that is lost", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "base", CALM);
  const page = await openPage(await newProfile(t), deck, { path: "/out?w=64&h=36" });
  await accepted(deck.call("show_start"));
  await reports(deck);
  await write(deck, "base", `${strobe(6)}.mult(osc(3, 0).brightness(0.5)).out()`, OPERATOR);
  await reports(deck, "output_strobing");
  assert.equal(await page.locator(".banner").count(), 0);
  await write(deck, "base", CALM, OPERATOR);

  const freezing = page.evaluate("{ const end = Date.now() + 7000; while (Date.now() < end); }");
  await reports(deck, "tab_frozen");
  await freezing;
  await page.close();
  await accepted(deck.call("hydra_audio", { tab: true }, OPERATOR));
  await reports(deck, "audio_lost", "tab_gone");
});

test("a tab that goes is news, though the loss of another was dismissed", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "base", CALM);
  const profile = await newProfile(t);
  const open = () => openPage(profile, deck, { path: "/out?w=64&h=36" });
  const pages = [await open(), await open()];
  await accepted(deck.call("show_start"));
  await codes(deck);
  for (const page of pages) {
    await page.close();
    await until(async () => (await codes(deck)).includes("tab_gone"), 10_000);
    await accepted(deck.call("show_operate", { dismiss: true }, OPERATOR));
    await codes(deck);
  }
});
