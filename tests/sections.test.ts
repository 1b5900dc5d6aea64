// Merging the piece into an editor's text, under seeded random edits from both sides.

import assert from "node:assert/strict";
import { test } from "node:test";
import { merge, place } from "../web/tab/sections.ts";
import { randomNumbers } from "./support/chains.ts";

/** Enough of the deck's outline for these texts. */
function sectionsOf(text) {
  const lineAt = (index) => text.slice(0, index).split("\n").length;
  const spans = [...text.matchAll(/\/\/ @block (\w+)\n(\s*)([^/]*)/g)].map((match) => ({
    name: match[1],
    code: match[3].trimEnd(),
    line: lineAt(match.index),
    first_line: lineAt(match.index + match[0].length - match[3].length),
  }));
  return place(text, spans);
}

const codes = (text) => new Map(sectionsOf(text).map(({ name, code }) => [name, code]));

test("the text follows the piece, and keeps all that the person typed", () => {
  for (let seed = 1; seed <= 300; seed++) {
    const random = randomNumbers(seed);
    const pick = (items) => items[Math.floor(random() * items.length)];
    const [piece, base, typed] = [new Map(), new Map(), new Map()];
    let text = "";
    for (let step = 0; step < 20; step++) {
      const name = pick(["a", "b", "c", "constructor"]);
      const section = sectionsOf(text).find((it) => it.name === name);
      const action = pick(["write", "write", "drop", "type"]);
      if (action === "write") piece.set(name, pick(["x", "xx", "x\n\ny", "yxy", `n${step}`]));
      if (action === "drop") piece.delete(name);
      if (action === "type" && section) {
        text = `${text.slice(0, section.codeFrom)}mine ${text.slice(section.codeFrom)}`;
        typed.set(name, `mine ${section.code}`);
      }
      const blocks = [...piece].map(([name, code]) => ({ name, code }));
      const edits = merge(text, sectionsOf(text), blocks, base, () => false);
      text = edits.reduceRight(
        (it, { from, to, insert }) => it.slice(0, from) + insert + it.slice(to),
        text,
      );
      assert.deepEqual(codes(text), new Map([...piece, ...typed]), `seed ${seed}, step ${step}`);
    }
  }
});
