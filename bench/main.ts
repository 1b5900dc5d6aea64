// Times the deck and Chromium on the same sketches, and prints them side by side.
// docs/performance.md has the method.

import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { ROOT } from "../tests/support/deck.ts";
import { gallery, seeded, type Sketch } from "../tests/support/gallery.ts";
import { measureBrowser } from "./browser.ts";
import { measureDeck } from "./deck.ts";
import { geometricMean } from "./measure.ts";
import { noSamples, type Samples } from "./side.ts";

const SKETCHES_PER_TURN = 12;

const ROWS: [keyof Samples, string, number][] = [
  ["frame", "A frame, pixels in hand", 3],
  ["newCode", "New code to its picture as a PNG", 3],
  ["numbers", "An edit of numbers alone, to its picture", 8],
  ["dryRun", "The dry run of new code, to its verdict", 4],
  ["look", "A look at 640 px", 5],
  ["coldStart", "Cold start to the first PNG", 8],
  ["memory", "Memory, all processes (PSS)", 3],
];

function primerExamples(): Sketch[] {
  const primer = readFileSync(join(ROOT, "crates/hydra/text/primer.md"), "utf8");
  return [...primer.matchAll(/```js\n([^]*?)```/g)].map(([, code], index) => ({
    name: `primer ${index + 1}`,
    code,
  }));
}

const { values: options } = parseArgs({
  options: { every: { type: "string", default: "1" }, samples: { type: "string" } },
});
const [source, all] = gallery().length > 0 ? ["gallery", gallery()] : ["primer", primerExamples()];
const sketches = all
  .filter((_, index) => index % Number(options.every) === 0)
  .map(({ name, code }) => ({ name, code: seeded(code) }));

console.error(`Timing ${sketches.length} sketches from the ${source}.`);
const [deck, browser] = [noSamples(), noSamples()];
let renderer = "";
// In turns, so that a machine whose speed drifts favours neither side.
for (let start = 0; start < sketches.length; start += SKETCHES_PER_TURN) {
  const turn = sketches.slice(start, start + SKETCHES_PER_TURN);
  renderer = await measureBrowser(turn, browser, await measureDeck(turn, deck));
}

console.log(`${availableParallelism()} cores of ${cpus()[0].model}; ${renderer}\n`);
console.log("| Work | Browser | hydra-deck | Ratio | Target |\n|---|---|---|---|---|");
for (const [key, work, target] of ROWS) {
  const [theirs, ours] = [browser, deck].map((samples) => geometricMean(samples[key]));
  const figure = (value: number): string =>
    `${value.toFixed(value < 100 ? 1 : 0)} ${key === "memory" ? "MB" : "ms"}`;
  const verdict = `${target}×${theirs / ours < target ? ", missed" : ""}`;
  console.log(
    `| ${work} | ${figure(theirs)} | ${figure(ours)} | ${(theirs / ours).toFixed(1)}× | ${verdict} |`,
  );
}
if (options.samples) {
  const names = sketches.map(({ name }) => name);
  writeFileSync(options.samples, JSON.stringify({ names, deck, browser }));
}
