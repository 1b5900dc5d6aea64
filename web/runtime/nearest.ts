// The name that a slip most likely stands for.

const MAX_EDITS = 3;
const LONGEST_NAME = 128;
const SHORTEST_STEM = 3;

/** Counts a swap of neighbours as one edit. Past `limit`, it gives up with Infinity. */
function edits(a: string, b: string, limit: number): number {
  // This runs on each frame in which a callback throws, so most names must be dismissed quickly.
  if (Math.abs(a.length - b.length) > limit || strayLetters(a, b) > 2 * limit) return Infinity;
  let [older, row] = [[] as number[], Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const isSwap = i > 0 && j > 0 && a[i] === b[j - 1] && a[i - 1] === b[j];
      const replaced = row[j]! + Number(a[i] !== b[j]);
      next.push(
        Math.min(replaced, row[j + 1]! + 1, next[j]! + 1, isSwap ? older[j - 1]! + 1 : limit + 1),
      );
    }
    [older, row] = [row, next];
  }
  return row[b.length]! > limit ? Infinity : row[b.length]!;
}

/** How many letters only one of them has. */
function strayLetters(a: string, b: string): number {
  let rest = b;
  for (let i = 0; i < a.length; i++) rest = rest.replace(a[i]!, "");
  return a.length - b.length + 2 * rest.length;
}

export function nearestName(given: string, candidates: string[]): string | undefined {
  if (given.length > LONGEST_NAME) return undefined;
  const name = given.toLowerCase();
  const limit = Math.min(MAX_EDITS, Math.ceil(name.length / 3), name.length - 1);
  const close = [];
  for (const candidate of candidates) {
    const other = candidate.toLowerCase();
    const sharesStem =
      Math.min(name.length, other.length) >= SHORTEST_STEM &&
      (name.startsWith(other) || other.startsWith(name));
    const distance = sharesStem ? Math.abs(name.length - other.length) : edits(name, other, limit);
    if (distance < Infinity) close.push({ candidate, distance, stray: strayLetters(name, other) });
  }
  close.sort(
    (a, b) => a.distance - b.distance || a.stray - b.stray || (a.candidate < b.candidate ? -1 : 1),
  );
  return close[0]?.candidate;
}
