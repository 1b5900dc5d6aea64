// Times each family of tools through each door, on small and on large inputs.
// docs/performance.md has the method.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import { randomNumbers } from "../tests/support/chains.ts";
import { type Answer, Deck } from "../tests/support/deck.ts";
import { type Door, doors } from "../tests/support/doors.ts";
import { accepted } from "../tests/support/hydra.ts";
import { newProfile } from "../tests/support/page.ts";
import { hoard } from "./hoard.ts";
import { median, timed } from "./measure.ts";

const RUNS = 5;
const STEPS = [
  "rotate",
  "hue",
  "scrollX",
  "contrast",
  "scale",
  "saturate",
  "scrollY",
  "brightness",
];
const random = randomNumbers(Date.now() % 1e6);

interface Scale {
  blocks: number;
  transforms: number;
  size: { width: number; height: number };
  sketches: number;
  changes: number;
}

const SMALL: Scale = {
  blocks: 1,
  transforms: 5,
  size: { width: 640, height: 360 },
  sketches: 5,
  changes: 100,
};
const LARGE: Scale = {
  blocks: 200,
  transforms: 200,
  size: { width: 3840, height: 2160 },
  sketches: 5000,
  changes: 100_000,
};

/** Each has a shape of its own, so that no compiled shader fits it. */
function chain(transforms: number): string {
  const step = (): string => {
    const name = STEPS[Math.floor(random() * STEPS.length)];
    return `.${name}(${(/contrast|scale|saturate/.test(name) ? 1 : 0) + (random() - 0.5) / 50})`;
  };
  return `osc(9, 0.02, 1)${Array.from({ length: transforms - 1 }, step).join("")}`;
}

function pieceOf(blocks: number): string {
  const block = (index: number) =>
    `// @block b${index}\n${chain(5)}.brightness(knob("k${index}", 0)).out(o${index % 4})`;
  return Array.from({ length: blocks }, (_, index) => block(index)).join("\n");
}

type Work = [name: string, tool: string, args: () => object];

/** What to set up, and then what to time. */
function families(scale: Scale): [setUp: [string, object][], work: Work[]][] {
  const small: [string, object] = ["hydra_transport", SMALL.size];
  const play = (blocks: number): [string, object] => ["hydra_sketch", { code: pieceOf(blocks) }];
  const write = (transforms: number) => () => ({ name: "b0", code: `${chain(transforms)}.out()` });
  return [
    [
      [small],
      [
        ["History: list", "hydra_history", () => ({ before: scale.changes / 2 })],
        [
          "History: restore",
          "hydra_undo",
          () => ({ to: 1 + Math.floor(random() * scale.changes), take: true }),
        ],
        ["Library: search", "hydra_sketches", () => ({ query: "tag3" })],
        [
          "Library: load",
          "hydra_load",
          () => ({ name: `set ${Math.floor(random() * scale.sketches)}`, take: true }),
        ],
        ["Library: save", "hydra_save", () => ({ name: `new ${random()}` })],
      ],
    ],
    [
      [play(scale.blocks)],
      [
        ["Blocks: move a knob", "hydra_knob", () => ({ name: "k0", value: random() / 10 })],
        ["Blocks: read", "hydra_document", () => ({})],
        ["Blocks: state", "hydra_state", () => ({})],
        ["Blocks: share", "hydra_share_url", () => ({})],
        ["Blocks: check one", "hydra_check", write(5)],
        ["Blocks: write one", "hydra_block", () => ({ ...write(5)(), take: true })],
      ],
    ],
    [
      [["hydra_hush", {}]],
      [
        ["Chain: check", "hydra_check", write(scale.transforms)],
        ["Chain: preview", "hydra_preview", write(scale.transforms)],
        ["Chain: write", "hydra_block", () => ({ ...write(scale.transforms)(), take: true })],
      ],
    ],
    [
      [["hydra_hush", {}], play(1), ["hydra_transport", scale.size]],
      [
        ["Size: look", "hydra_look", () => ({})],
        ["Size: write and look", "hydra_block", () => ({ ...write(5)(), take: true, look: true })],
      ],
    ],
    [
      [small],
      [
        ["Show: journal", "show_journal", () => ({})],
        ["Show: status", "show_status", () => ({})],
        ["Outputs: status", "hydra_video_out", () => ({})],
        ["Inputs: MIDI status", "hydra_midi", () => ({})],
        ["Tools: list", "list_tools", () => ({})],
      ],
    ],
  ];
}

/** The page's own socket and key, from a page that draws nothing. */
async function pageDoor(page: Page, deck: Deck): Promise<Door> {
  const ticket = /ticket=(\w+)/.exec((await deck.cli(["open", "--print"])).stdout)?.[1];
  await page.goto(`${deck.url}/assets/page.css`);
  await page.evaluate(`new Promise((ready) => {
    const socket = new WebSocket("ws://" + location.host + "/ws");
    socket.onopen = () => socket.send(JSON.stringify({ version: "", adapter: "deck", role: "mirror", ticket: "${ticket}" }));
    let answered;
    socket.onmessage = ({ data }) => {
      const { type, result } = JSON.parse(data);
      if (type === "welcome") ready();
      if (type === "answer") answered({ ok: result.ok, say: result.say, pictures: [] });
    };
    window.call = (question) => new Promise((done) => {
      answered = done;
      socket.send(JSON.stringify({ type: "ask", id: 1, question }));
    });
  })`);
  return (tool, args) => {
    const question = { type: "call", tool, arguments: args, deadline: Date.now() + 60_000 };
    return page.evaluate<Answer>(`call(${JSON.stringify(question)})`);
  };
}

async function measure(scale: Scale, page: Page, table: Map<string, string[]>): Promise<void> {
  const deck = new Deck();
  hoard(deck.home, scale.changes, scale.sketches);
  // The library reads a file anew for as long as it is under two seconds old.
  await sleep(2100);
  const add = (name: string, cell: string) => table.set(name, [...(table.get(name) ?? []), cell]);
  try {
    add("Start the deck", (await timed(() => deck.start())).toFixed(0));
    const { stdio, http, cli } = await doors(deck);
    const all = [stdio, http, cli, await pageDoor(page, deck)];
    for (const [setUp, work] of families(scale)) {
      for (const [tool, args] of setUp) await accepted(deck.call(tool, args, { operator: true }));
      for (const [name, tool, args] of work) {
        const times = all.map((): number[] => []);
        for (let run = 0; run < RUNS; run++)
          for (const [index, door] of all.entries())
            times[index].push(await timed(() => accepted(door(tool, args()))));
        add(name, times.map((it) => median(it).toFixed(median(it) < 10 ? 1 : 0)).join(" / "));
      }
    }
    assert.deepEqual((await deck.call("hydra_state")).damaged, []);
  } finally {
    await deck.dispose();
  }
}

const [profile, table] = [await newProfile(), new Map<string, string[]>()];
try {
  for (const scale of [SMALL, LARGE]) await measure(scale, await profile.newPage(), table);
} finally {
  await profile.browser()?.close();
}
console.log("Milliseconds through MCP on stdio / MCP over HTTP / the command line / the page\n");
console.log("| Work | Small | Large |\n|---|---|---|");
for (const [name, cells] of table) console.log(`| ${[name, ...cells].join(" | ")} |`);
