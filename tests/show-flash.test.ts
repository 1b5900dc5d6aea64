// The flash guard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { deckVerdict, irisVerdict, strobe, type Verdict } from "./support/flash.ts";
import { accepted, blocks, OPERATOR, RED, refused, smallDeck, write } from "./support/hydra.ts";

const STROBE = `${strobe(5)}.out()`;
const GREYS = ["0.43, 0.43, 0.43", "0.39, 0.39, 0.39"];

const CLIPS: [string, string, Verdict][] = [
  ["5 Hz", STROBE, "fail"],
  ["3.5 Hz", `${strobe(3.5)}.out()`, "fail"],
  ["every other frame", `${strobe(30)}.out()`, "fail"],
  ["red on grey", `${strobe(5, "1, 0, 0", "0.5, 0.5, 0.5")}.out()`, "fail"],
  [
    "a smooth pulse",
    "solid(1, 1, 1).mult(solid(), () => Math.sin(time * 38) / 2 + 0.5).out()",
    "fail",
  ],
  ["an array", "osc(4, 0).brightness([-0.6, 0.6].fast(20)).out()", "fail"],
  ["feedback that inverts", "src(o0).invert().out()", "fail"],
  ["through another output", `${strobe(6)}.out(o2); src(o2).out()`, "fail"],
  ["a strobe that starts late", `solid().out(); setTimeout(() => ${STROBE}, 2000)`, "fail"],
  ["3 Hz", `${strobe(3)}.out()`, "warning"],
  ["2 Hz", `${strobe(2)}.out()`, "warning"],
  ["a small square", `${strobe(5)}.mult(shape(4, 0.38, 0.001)).out()`, "pass"],
  ["two greys", `${strobe(5, ...GREYS)}.out()`, "pass"],
  ["1 Hz", `${strobe(1)}.out()`, "pass"],
  ["fast, fine stripes", "osc(400, 0.2).out()", "pass"],
  ["a calm piece", "osc(12, 0.05, 1).modulate(noise(2)).kaleid(5).out()", "pass"],
];

test("the verdict is that of IRIS", async (t) => {
  const deck = await smallDeck(t);
  await accepted(deck.call("hydra_transport", { width: 320, height: 180 }));
  for (const [name, code, verdict] of CLIPS) {
    await t.test(name, async () => {
      const [[ours], theirs] = [await deckVerdict(deck, code), await irisVerdict(deck, code)];
      assert.deepEqual({ ours, theirs }, { ours: verdict, theirs: verdict });
    });
  }
});

test("an agent cannot reach a strobe by any tool", async (t) => {
  const deck = await smallDeck(t);
  const calm = `const rate = knob("rate", 1, { min: 0, max: 40 });
    solid().blend(solid(1, 1, 1), () => Math.floor(time * rate()) % 2).out();
    ${strobe(5)}.out(o1)`;
  await write(deck, "base", calm);
  const { flash } = await refused(
    "flash_risk",
    deck.call("hydra_block", { name: "base", code: STROBE }),
  );
  assert.deepEqual(flash, { flashes_per_second: 5, kind: "luminance", area: 1 });
  for (const [tool, args] of Object.entries({
    hydra_block: { name: "other", code: STROBE, validate: false },
    hydra_crossfade: { name: "base", code: STROBE, seconds: 60, at: "cue" },
    hydra_sketch: { code: STROBE },
    hydra_load: { name: `https://hydra.ojack.xyz/?code=${btoa(encodeURIComponent(STROBE))}` },
    hydra_transport: { speed: 12 },
    hydra_render: { output: "o1" },
    hydra_knob: { name: "rate", value: 12 },
  }))
    await refused("flash_risk", deck.call(tool, args));
  assert.deepEqual(await blocks(deck), { base: calm });
  assert.equal((await deck.call("hydra_knob")).knobs[0].value, 1);

  const preview = await accepted(deck.call("hydra_preview", { code: STROBE }));
  assert.equal(preview.flashes_per_second, 5);
  assert.ok(preview.frame_ms > 0);
});

test("a strobe cannot hide between the points that are sampled", async (t) => {
  const deck = await smallDeck(t);
  await accepted(deck.call("hydra_transport", { width: 640, height: 360 }));
  const stripes = [24, 28, 30, 32, 36, 48, 64].flatMap((count) => [
    `shape(2, 0.3, 0.001).invert().repeat(1, ${count})`,
    `shape(2, 0.3, 0.001).invert().repeat(1, ${count}).rotate(Math.PI / 2)`,
  ]);
  // Each covers 26% of the screen.
  const squares = [0, 0.01, 0.1].map((shift) => `shape(4, 0.51, 0.001).scroll(${shift}, ${shift})`);
  for (const mask of [...stripes, ...squares]) {
    const code = `${strobe(5)}.mult(${mask}).out()`;
    assert.equal((await deck.call("hydra_block", { name: "a", code })).error, "flash_risk", mask);
  }
});

test("a strobe by the wall clock, or on a knob's way, is refused too", async (t) => {
  const deck = await smallDeck(t);
  for (const clock of ["Date.now()", "performance.now()", "new Date().getMilliseconds()"]) {
    const every = (ms: number) => ({
      name: "base",
      code: `solid().blend(solid(1, 1, 1), () => Math.floor(${clock} / ${ms}) % 2).out()`,
    });
    const { flash } = await refused("flash_risk", deck.call("hydra_block", every(100)));
    assert.ok(
      Math.abs(flash.flashes_per_second - 5) <= 0.5,
      `${clock}: ${flash.flashes_per_second}`,
    );
    await accepted(deck.call("hydra_block", every(500)));
  }

  // Ten minutes into a set, a small change of `sync` sweeps through many stripes.
  await write(deck, "base", `time = 600; osc(3, knob("sync", 0.1)).out()`);
  await refused("flash_risk", deck.call("hydra_knob", { name: "sync", value: 0.15, glide: 3 }));
  await accepted(deck.call("hydra_knob", { name: "sync", value: 0.15, glide: 60 }));
});

test("a person is warned, and can let agents strobe", async (t) => {
  const deck = await smallDeck(t);
  const { warnings } = await write(deck, "mine", STROBE, OPERATOR);
  assert.match(warnings[0].message, /5 flashes a second over 100% of the screen, past the/);
  // The person's strobe is not the agent's fault, and a faster one is.
  await write(deck, "side", "osc().out(o1)");
  await refused("flash_risk", deck.call("hydra_transport", { speed: 2 }));
  await write(deck, "mine", RED, OPERATOR);
  await refused("flash_risk", deck.call("hydra_undo", { take: true }));

  await refused("operator_only", deck.call("show_operate", { allow_strobes: true }));
  assert.equal((await deck.cli(["show", "set", "--strobes", "on"])).code, 0);
  await deck.kill();
  await deck.start();
  assert.equal((await write(deck, "side", STROBE)).flashes_per_second, 5);
});
