// Times the scene tools through `hydra-deck mcp`. docs/scenes.md has the method.

import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { ROOT } from "../tests/support/deck.ts";
import { Studio } from "../tests/support/scene.ts";
import { median, timed } from "./measure.ts";

const HD = { width: 1280, height: 720 };
const SEARCH_TARGET_MS = 5;
const QUERIES = ["mesh", "setFrom", "Vector3.dist", "material", "e", "shadow", "toJSON", "quat"];
const SYMBOLS = ["Mesh", "WebGLRenderer", "MeshPhysicalMaterial", "Vector3", "OrbitControls"];

type Work = (round: number) => Promise<unknown>;

const { values } = parseArgs({ options: { rounds: { type: "string", default: "15" } } });
const ROUNDS = Number(values.rounds);
const FEW = Math.ceil(ROUNDS / 5);

async function time(work: Work, rounds = ROUNDS): Promise<number> {
  await work(0);
  const times = [];
  for (let round = 1; round <= rounds; round++) times.push(await timed(() => work(round)));
  return median(times);
}

function shown(milliseconds: number): string {
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

const studio = await Studio.start();
const tool =
  (name: string, args: (round: number) => object = () => ({})): Work =>
  (round) =>
    studio.call(name, args(round));

/** The app, and how to take its picture without the deck. */
async function onApp(path: string, rows: (screenshot: Work) => [string, Work, number?][]) {
  const page = await studio.open(path);
  await page.setViewportSize(HD);
  const times = new Map<string, string>();
  for (const [name, work, rounds] of rows(() => page.screenshot()))
    times.set(name, shown(await time(work, rounds)));
  await page.close();
  return times;
}

const families = (screenshot: Work): [string, Work, number?][] => [
  ["`ohzi_status`", tool("ohzi_status")],
  ["`get_console`", tool("get_console")],
  ["`inspect_scene`", tool("inspect_scene")],
  ["`set_object`", tool("set_object", (round) => ({ name: "cube", rotation: [round] }))],
  ["`set_camera`", tool("set_camera", (round) => ({ orientation: round }))],
  ["`scene_pick`", tool("scene_pick", () => ({ x: 640, y: 360 }))],
  ["`set_render_mode`", tool("set_render_mode", (n) => ({ name: n % 2 ? "default" : "normals" }))],
  ["`list_views`", tool("list_views")],
  ["`pointer`, a move", tool("pointer", (round) => ({ action: "move", x: round, y: 9 }))],
  ["`capture_viewport`", tool("capture_viewport")],
  ["Playwright's screenshot, for comparison", screenshot],
  [
    "`capture_viewport`, hires 3840×2160",
    tool("capture_viewport", () => ({ mode: "hires", width: 3840, height: 2160 })),
    FEW,
  ],
  ["`debug_draw`", tool("debug_draw", (round) => ({ shape: "cube", size: round + 1 }))],
];

const crowded = (): [string, Work, number?][] => [
  ["`inspect_scene`", tool("inspect_scene")],
  ["`inspect_scene` with a filter", tool("inspect_scene", (n) => ({ filter: `seat ${n}-7` }))],
  ["`get_object`, the last one", tool("get_object", () => ({ name: "seat 999-99" }))],
  ["`scene_mark`", tool("scene_mark"), FEW],
  ["`scene_diff`", tool("scene_diff"), FEW],
];

try {
  console.log(`${availableParallelism()} cores of ${cpus()[0].model}\n`);
  const types = { project: ROOT, package: "three" };
  const search = tool("search_api", (n) => ({ ...types, query: QUERIES[n % QUERIES.length] }));
  const indexing = await timed(() => search(0));
  const searching = await time(search, 8 * ROUNDS);
  const lookup = tool("get_symbol", (n) => ({ ...types, name: SYMBOLS[n % SYMBOLS.length] }));
  const lookingUp = await time(lookup, 8 * ROUNDS);

  const app = `current/?width=${HD.width}&height=${HD.height}`;
  const [running, onDemand] = [await onApp(app, families), await onApp(`${app}&demand`, families)];
  console.log("| Call | App in a loop | App on demand |\n|---|---|---|");
  for (const [name, figure] of running)
    console.log(`| ${name} | ${figure} | ${onDemand.get(name)} |`);

  const large = await onApp("current/?crowd=100000&demand", crowded);
  console.log("\n| Call | Time |\n|---|---|");
  for (const [name, figure] of large) console.log(`| 100,000 objects: ${name} | ${figure} |`);
  const verdict = searching > SEARCH_TARGET_MS ? ", missed" : "";
  console.log(`| \`search_api\`, the first call | ${shown(indexing)} |`);
  console.log(
    `| \`search_api\`, indexed (target ${SEARCH_TARGET_MS} ms) | ${shown(searching)}${verdict} |`,
  );
  console.log(`| \`get_symbol\` | ${shown(lookingUp)} |`);
} finally {
  await studio.dispose();
}
