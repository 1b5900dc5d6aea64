// Eight agents edit during a show while processes are killed and stopped, and the disk fills.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { randomNumbers } from "./support/chains.ts";
import { type Answer, callTool, Deck, until } from "./support/deck.ts";
import { accepted, blocks, colour, colourOf, OPERATOR, write } from "./support/hydra.ts";
import { childrenOf, commandLine } from "./support/memory.ts";
import { enterPrivateNetwork } from "./support/ndi.ts";
import { newProfile, openPage, tabs } from "./support/page.ts";

// The namespace also lets the test mount a small disk.
const skip = enterPrivateNetwork();
const SEED = Number(process.env.HYDRA_DECK_SEED ?? 5);
const ROUNDS = 2;
const CLIENTS = 8;
const RULES = ["block:fx*"];

function signal(pids: number[], name: string): void {
  for (const pid of pids) {
    try {
      process.kill(pid, name);
    } catch {
      // It has ended already.
    }
  }
}

function engines(deck: Deck, role: RegExp): number[] {
  return childrenOf(deck.pid).filter((pid) => role.test(commandLine(pid)));
}

class Agent {
  /** The code of each acknowledged write, by its change. */
  readonly acknowledged = new Map<number, string>();
  readonly errors = new Set<string>();
  readonly breaches: Answer[] = [];
  isPlaying = true;

  constructor(
    readonly name: string,
    private readonly client: Client,
  ) {}

  async play(): Promise<void> {
    for (let count = 0; this.isPlaying; count++) {
      const code = `${this.name} = ${count}${this.name === "fx0" ? `; osc(${count}, 0).out(o1)` : ""}`;
      const answer = await callTool(this.client, "hydra_block", { name: this.name, code });
      if (answer.ok) this.acknowledged.set(answer.change, code);
      else this.errors.add(answer.error);
      const trespass = await (count % 2
        ? callTool(this.client, "hydra_hush")
        : callTool(this.client, "hydra_block", { name: this.name, code: "solid(1).out(o0)" }));
      if (trespass.ok) this.breaches.push(trespass);
    }
  }
}

test(`nothing acknowledged is lost, and the lock holds (seed ${SEED})`, { skip }, async (t) => {
  const random = randomNumbers(SEED);
  const deck = new Deck();
  mkdirSync(deck.home);
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", deck.home]);
  t.after(async () => {
    await deck.dispose().catch(() => {});
    execFileSync("umount", ["--lazy", deck.home]);
    await deck.dispose();
  });
  await deck.start();
  await accepted(deck.call("hydra_transport", { width: 160, height: 90 }));
  await write(deck, "base", "solid(0, 1, 0).out()", OPERATOR);
  await write(deck, "fx0", "osc().out(o1)");
  await accepted(deck.call("show_start", { allow: RULES }, OPERATOR));
  // Tabs find a restarted deck at the same port.
  deck.env.HYDRA_DECK_PORT = String(deck.port);
  const profile = await newProfile(t);
  const tabPath = { path: "/out?role=primary&w=64&h=36" };
  let page = await openPage(profile, deck, tabPath);

  const pause = (most: number) => sleep(random() * most);
  const isUp = () =>
    deck.call("show_status").then(
      ({ ok }) => ok,
      () => false,
    );
  const stopFor = async (pids: number[], most: number) => {
    signal(pids, "SIGSTOP");
    await pause(most);
    signal(pids, "SIGCONT");
  };
  const filler = join(deck.home, "filler");
  const onFullDisk = async (work: () => Promise<unknown>) => {
    assert.throws(() => writeFileSync(filler, Buffer.alloc(17 << 20)), /ENOSPC/);
    await work();
    rmSync(filler);
  };
  const faults: (() => unknown)[] = [
    () => deck.kill(),
    () => stopFor([deck.pid], 2500),
    () => signal(engines(deck, /"Live"/), "SIGKILL"),
    () => signal(engines(deck, /"Live"/), "SIGSTOP"),
    () => signal(engines(deck, /"Scratch"|"Preview"/), "SIGKILL"),
    () => signal(engines(deck, /"Scratch"|"Preview"/), "SIGSTOP"),
    async () => {
      const session = await profile.newCDPSession(page);
      await Promise.race([session.send("Page.crash").catch(() => {}), page.waitForEvent("crash")]);
      await page.close();
      page = await openPage(profile, deck, tabPath);
    },
    () => page.evaluate("{ const end = Date.now() + 1500; while (Date.now() < end); }"),
    () => onFullDisk(() => until(() => agents.some(({ errors }) => errors.has("storage_failed")))),
    () => onFullDisk(async () => (await deck.kill(), sleep(1000))),
  ];

  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => deck.mcp()));
  const agents = clients.map((client, index) => new Agent(`fx${index}`, client));
  const playing = Promise.all(agents.map((agent) => agent.play()));
  const count = () => agents.reduce((sum, agent) => sum + agent.acknowledged.size, 0);
  try {
    for (let round = 0; round < ROUNDS; round++) {
      const order = faults.map((fault) => ({ fault, key: random() })).sort((a, b) => a.key - b.key);
      for (const { fault } of order) {
        await pause(600);
        await fault();
        // The proxies start a dead deck again.
        const before = count();
        await until(async () => (await isUp()) && count() > before + 2);
        assert.deepEqual((await deck.call("show_status")).allow, RULES);
        assert.equal(await colour(deck), "00ff00", String(fault));
      }
    }
  } finally {
    for (const agent of agents) agent.isPlaying = false;
    await playing;
  }

  await until(async () => (await tabs(deck)).some(({ visible }) => visible));
  const look = await deck.call("hydra_look", { max_width: 32 });
  assert.deepEqual([look.surface, colourOf(look)], ["tab", "00ff00"]);
  await deck.kill();
  await deck.start();
  const playingNow = await blocks(deck);
  for (const { name, acknowledged, breaches, errors } of agents) {
    assert.deepEqual(breaches, []);
    assert.ok(!errors.has("internal") && !errors.has("dry_run_failed"), [...errors].join());
    for (const [id, code] of acknowledged) {
      const { piece } = await accepted(deck.call("hydra_history", { id }));
      assert.equal(piece.blocks.find((it: Answer) => it.name === name).code, code, `change ${id}`);
    }
    const version = (code = ""): number => Number(/= (\d+)/.exec(code)?.[1]);
    assert.ok(version(playingNow[name]) >= version([...acknowledged.values()].at(-1)), name);
  }
  t.diagnostic(`${count()} writes were acknowledged`);
});
