// Times the sessions through the editors' door. docs/sessions.md has the method.

import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ahp, chatOf, mint, sessionDeck } from "../tests/support/ahp.ts";
import { until } from "../tests/support/deck.ts";
import { median, timed } from "./measure.ts";

const [CLIENTS, CHUNKS, GAP_MS] = [20, 1000, 5];
const [SESSIONS, TURNS, RUNS] = [1000, 10_000, 5];

const deck = sessionDeck();
const report = (what: string, ms: number): void => console.log(`| ${what} | ${ms.toFixed(2)} ms |`);

async function latency(): Promise<void> {
  const url = await mint(deck);
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => Ahp.open(url)));
  const { session, chat } = await clients[0].create(join(deck.folder, "work"));
  const delays: number[] = [];
  for (const client of clients) {
    await client.state(chat);
    client.onNotice = ({ action }) => {
      if (action?.type !== "chat/delta") return;
      delays.push(Number(process.hrtime.bigint() - BigInt(action.content)) / 1e6);
    };
  }
  await clients[0].start(chat, `stamps ${CHUNKS} ${GAP_MS}`);
  await until(() => delays.length === CLIENTS * CHUNKS);
  delays.sort((a, b) => a - b);
  report(`A chunk to ${CLIENTS} clients, median`, median(delays));
  report("The same, p99 (target: under 5 ms)", delays[Math.floor(delays.length * 0.99)]);
  await clients[0].call("disposeSession", { channel: session });
}

/** Has the deck store one real session, and copies it. Returns the long chat and its size. */
async function fillStore(): Promise<[string, number]> {
  const client = await Ahp.open(await mint(deck));
  const { session, chat } = await client.create(join(deck.folder, "work"));
  const turn = await client.turn(chat, `edit sketch.js osc().out(); say ${"word ".repeat(60)}`);
  await deck.stop();
  const root = join(deck.home, "sessions");
  const original = join(
    root,
    readdirSync(root).find((name) => !name.endsWith(".json"))!,
  );
  const record = readFileSync(join(original, "session.json"), "utf8");
  for (let copy = 1; copy < SESSIONS; copy++) {
    const uri = `plain:/${copy}`;
    mkdirSync(join(root, `${copy}`));
    const text = record.replaceAll(session, uri).replaceAll(chat, chatOf(uri));
    writeFileSync(join(root, `${copy}`, "session.json"), text);
  }
  const file = join(
    original,
    readdirSync(original).find((name) => name.includes(".turns."))!,
  );
  const lines = Array.from({ length: TURNS }, (_, id) => JSON.stringify({ ...turn, id: `${id}` }));
  writeFileSync(file, ['{"version":1}', ...lines, ""].join("\n"));
  return [chat, statSync(file).size];
}

async function store(): Promise<void> {
  const [chat, bytes] = await fillStore();
  const times = new Map<string, number[]>();
  const time = async (what: string, wanted: number, count: () => Promise<number>) => {
    const check = async () => {
      if ((await count()) !== wanted) throw new Error(`${what}: there are not ${wanted}`);
    };
    times.set(what, [...(times.get(what) ?? []), await timed(check)]);
  };
  const transcript = `${TURNS} turns (${(bytes / 1e6).toFixed(1)} MB)`;
  for (let run = 0; run < RUNS * 2; run++) {
    const client = await Ahp.open(await mint(deck));
    const open = (turns?: number) => async () => (await client.state(chat, turns)).turns.length;
    const list = async () => (await client.call("listSessions")).items.length;
    const lines = async () => (await deck.cli(["session", "list"])).stdout.split("\n").length - 1;
    await time(`Listing ${SESSIONS} sessions`, SESSIONS, list);
    await time("The same with `session list`", SESSIONS, lines);
    if (run % 2 === 0) await time(`Opening all of ${transcript} from disk`, TURNS, open());
    else await time("Opening the last 20 from disk", 20, open(20));
    await time("Opening all of them again", TURNS, open());
    await time("Opening the last 20 again", 20, open(20));
    await deck.stop();
  }
  for (const [what, all] of times) report(what, median(all));
}

try {
  console.log("| Work | Time |\n|---|---|");
  await latency();
  await store();
} finally {
  await deck.dispose();
}
