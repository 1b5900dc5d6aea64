// A long set leaves memory flat.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Deck } from "./support/deck.ts";
import { accepted, colour, RED, write } from "./support/hydra.ts";
import { megabytes, withDescendants } from "./support/memory.ts";

const EDITS = 10_000;
const SETTLED_AFTER = 2000;
/** 3 KB for each edit. */
const ALLOWED_MEGABYTES = 24;

/** Every tenth edit of the main block is a new shader, since a string goes into its text. */
function edit(n: number): [string, object] {
  const isNew = n % 10 === 1;
  const code = `osc(${isNew ? `"${n}. / 1000."` : n / 1000}, () => 0.01).blend(o0).out()`;
  const definition = `setFunction({ name: "f${n}", type: "src", inputs: [], glsl: "return vec4(${n}.);" })`;
  if (n % 500 === 0) return ["hydra_hush", {}];
  if (n % 50 === 0) return ["hydra_sketch", { code }];
  if (n % 20 === 0) return ["hydra_crossfade", { name: "main", code, seconds: 0.1 }];
  if (n % 10 === 0)
    return ["hydra_block", { name: "custom", code: `${definition}; f${n}().out(o1)` }];
  const timer = isNew ? "setInterval(() => {}, 50)" : "";
  const busy = `setResolution(64, 36); ${timer}; update = () => {}; ${code}`;
  return ["hydra_block", { name: "main", code: busy, look: n % 25 === 1 }];
}

test(
  `${EDITS} edits leave memory flat`,
  { skip: process.platform !== "linux" && "it reads /proc" },
  async (t) => {
    const deck = await Deck.start(t);
    const readings: number[] = [];
    for (let n = 1; n <= EDITS; n++) {
      await accepted(deck.call(...edit(n)));
      if (n >= SETTLED_AFTER && n % 1000 === 999)
        readings.push(megabytes(withDescendants(deck.pid), "Anonymous"));
    }
    t.diagnostic(`megabytes, every 1000 edits: ${readings.map(Math.round).join(" ")}`);
    const growth = Math.min(...readings.slice(-2)) - Math.max(...readings.slice(0, 2));
    assert.ok(growth < ALLOWED_MEGABYTES, `it grew by ${growth} MB`);
    await write(deck, "main", RED);
    assert.equal(await colour(deck), "ff0000");
    assert.deepEqual((await deck.call("hydra_state")).incidents, [], "a restart would hide a leak");
  },
);
