// The name that a slip most likely stands for, in code that only a tab can run.

function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (const [at, letter] of [...a].entries()) {
    const next = [at + 1];
    for (const [index, other] of [...b].entries()) {
      const [diagonal = 0, above = 0, left = 0] = [row[index], row[index + 1], next[index]];
      next.push(Math.min(diagonal + Number(letter !== other), above + 1, left + 1));
    }
    row = next;
  }
  return row.at(-1) ?? 0;
}

export function nearest(name: string, candidates: string[]): string | undefined {
  const scored = candidates.map((candidate) => ({
    candidate,
    score: distance(name.toLowerCase(), candidate.toLowerCase()),
  }));
  const close = scored.filter(({ score }) => score <= Math.min(2, name.length - 1));
  return close.sort((a, b) => a.score - b.score)[0]?.candidate;
}
