// Knobs: declared in code, moved without compiling, kept with the piece.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bootHydra, launchChromium, newStockPage } from "./support/browser.ts";
import { assertPlays, assertRefused, assertWarns } from "./support/check.ts";
import { Deck, until } from "./support/deck.ts";
import { accepted, blocks, colour, colourOf, OPERATOR, refused, write } from "./support/hydra.ts";
import { renderFrames, shrink, turns } from "./support/inputs.ts";

const CODE = "solid(knob('red', 0.2), () => knob('Grün x', 4, { min: 2, max: 12 }) / 10, 0).out()";

async function start(t) {
  const deck = await shrink(await Deck.start(t));
  await write(deck, "a", CODE);
  const knob = (args = {}, as = {}) => accepted(deck.call("hydra_knob", args, as));
  const change = async () => (await deck.call("hydra_document")).change;
  return { deck, knob, change };
}

test("an agent moves a knob, and the piece keeps its place until the code's value is edited", async (t) => {
  const { deck, knob } = await start(t);
  assert.deepEqual((await knob()).knobs, [
    { name: "Grün x", value: 4, min: 2, max: 12, block: "a", learning: false },
    { name: "red", value: 0.2, min: 0, max: 1, block: "a", learning: false },
  ]);
  assert.equal(colourOf(await knob({ name: "red", value: 1, look: true })), "ff6600");
  assert.ok((await knob({ name: "grün X", value: 10 })).change);
  await deck.kill();
  await deck.start();
  assert.equal(await colour(deck), "ffff00");

  await knob({ name: "red", value: 0 });
  await accepted(deck.call("hydra_undo"));
  await turns(deck, "ffff00");
  await write(deck, "a", `${CODE} // edited`);
  assert.equal(await colour(deck), "ffff00");
  await write(deck, "a", CODE.replace("0.2", "0.4"));
  assert.equal(await colour(deck), "66ff00");

  const unknown = await refused("no_knob", deck.call("hydra_knob", { name: "rde", value: 1 }));
  assert.deepEqual(unknown.knobs, ["Grün x", "red"]);
  await refused("bad_arguments", deck.call("hydra_knob", { name: "red", value: 2 }));
  await write(deck, "a", "solid().out()");
  assert.deepEqual((await knob()).knobs, []);
});

test("a glide passes through the values between", async (t) => {
  const { deck, knob } = await start(t);
  // Long enough for the slowest machine to look at several times.
  await knob({ name: "red", value: 1, glide: 40 });
  const seen = [];
  const red = async () => parseInt((await colour(deck)).slice(0, 2), 16);
  await until(async () => seen.push(await red()) && new Set(seen).size > 3);
  assert.ok(
    seen.every((red, at) => red >= (seen[at - 1] ?? 51) && red < 255),
    `${seen}`,
  );
  await knob({ name: "red", value: 1, glide: 0.3 });
  await turns(deck, "ff6600");
});

test("a slider's stream of moves runs no code again, and becomes few changes", async (t) => {
  const { deck, knob, change } = await start(t);
  await write(
    deck,
    "a",
    "runs = (globalThis.runs ?? 0) + 1; solid(knob('red'  , 0), 0, () => runs - 1).out()",
  );
  await knob();
  for (const [as, last, most] of [
    [OPERATOR, 1, 1],
    [{}, 0.4, 9],
  ] as const) {
    const [before, started] = [await change(), Date.now()];
    for (let step = 1; step <= 200; step++)
      await knob({ name: "red", value: (last * step) / 200 }, as);
    await until(async () => {
      const { settings } = await deck.call("hydra_document");
      return settings.some(({ code }) => code === `knob.set("red", ${last}, 0)`);
    });
    // Each second can add one, as a rest or as an agent's allowance grows back.
    const [changes, seconds] = [(await change()) - before, (Date.now() - started) / 1000];
    assert.ok(changes <= most + seconds, `${changes} changes in ${seconds} s`);
  }
  await turns(deck, "660000");
});

test("knobs are saved, rendered and shared with the piece", async (t) => {
  const { deck, knob } = await start(t);
  await write(deck, "b", "o1; solid(midiIn.cc(1), oscIn('/a')).out(o1)");
  await knob({ name: "Grün x", value: 8 });
  await accepted(deck.call("hydra_save", { name: "set" }));
  const { url } = await accepted(deck.call("hydra_share_url"));
  for (const name of ["set", url]) {
    await deck.call("hydra_hush");
    assert.equal(colourOf(await accepted(deck.call("hydra_load", { name, look: true }))), "33cc00");
  }
  assert.ok(!("deck-controls" in (await blocks(deck))));
  assert.equal(colourOf(await knob({ name: "Grün x", value: 2, look: true })), "333300");

  const code = decodeURIComponent(atob(new URL(url).searchParams.get("code")!));
  const [frame] = await renderFrames(deck, code, [1, 1], ["--frames", "1"]);
  assert.equal(frame.toString("hex"), "33cc00ff");
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await newStockPage(browser);
  await bootHydra(page, { width: 32, height: 16 });
  const pixels = await page.evaluate(async (code) => {
    await stock.run(code);
    stock.tick(2, 16);
    return stock.pixels();
  }, code);
  assert.equal(Buffer.from(pixels, "base64").subarray(0, 3).toString("hex"), "33cc00");
});

test("the dry run names mistakes in knobs and controls", async (t) => {
  const deck = await Deck.start(t);
  for (const [code, says] of [
    ["osc(knob(3)).out()", /needs a name/],
    ["osc(knob('a', 'b')).out()", /must be a number/],
    ["osc(knob('a', 5, { max: 2 })).out()", /outside its range/],
    ["osc(knob('a', 0, 1)).out()", /min, max/],
    ["osc(knob('a')).out()", /no block declares/],
    ["osc([1, knob('a', 1)]).out()", /holds a function/],
    ["osc(midiIn.cc(200)).out()", /from 0 to 127/],
    ["osc(oscIn('fader')).out()", /starts with \//],
  ] as const)
    await assertRefused(deck, code, { kind: "argument", says });
  await assertWarns(deck, "osc(knob('a', 1) * 20).out()", { at: "1:5", says: /only once/ });
  await assertPlays(deck, "// @block use\nosc(knob('k')).out()\n// @block make\nknob('k', 30)");
});
