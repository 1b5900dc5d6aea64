// Lists the gallery sketches on whose flashes the deck and IRIS differ. docs/show.md has the method.

import { Deck } from "../tests/support/deck.ts";
import { deckVerdict, irisVerdict } from "../tests/support/flash.ts";
import { gallery, NO_NETWORK, NO_OUTSIDE_SKETCHES, seeded } from "../tests/support/gallery.ts";

const sketches = gallery();
if (sketches.length === 0) throw new Error(NO_OUTSIDE_SKETCHES);
const deck = await Deck.start(undefined, NO_NETWORK);
const counts: Record<string, number> = {};
try {
  for (const { name, code } of sketches) {
    const [ours, flashes] = await deckVerdict(deck, seeded(code));
    const theirs = await irisVerdict(deck, seeded(code));
    const pair = `deck ${ours}, IRIS ${theirs}`;
    counts[pair] = (counts[pair] ?? 0) + 1;
    if (ours !== theirs || ours === "fail") console.log(`${name}: ${pair} (${flashes} a second)`);
  }
} finally {
  await deck.dispose();
}
console.table(counts);
