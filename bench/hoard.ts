// Fills a home with a long history and a large library, in the formats of docs/storage.md.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The deck stores a whole piece about this often. */
const CHANGES_PER_WHOLE_PIECE = 128;
const TIME = "2026-01-01T00:00:00.000Z";

function piece(serial: number) {
  const code = `osc(${serial % 50}, 0.1).out()`;
  return {
    blocks: [{ name: "base", code, author: "agent", serial }],
    settings: [],
    last_serial: serial,
  };
}

export function hoard(home: string, changes: number, sketches: number): void {
  mkdirSync(join(home, "sketches"), { recursive: true });
  const lines: object[] = [{ format: "hydra-deck history", version: 1 }];
  for (let id = 1; id <= changes; id++) {
    const whole = id % CHANGES_PER_WHOLE_PIECE === 1 ? piece(id) : undefined;
    lines.push({
      id,
      time: TIME,
      author: "agent",
      tool: "hydra_block",
      delta: piece(id),
      piece: whole,
    });
  }
  writeFileSync(join(home, "history.jsonl"), lines.map((it) => `${JSON.stringify(it)}\n`).join(""));
  for (let index = 0; index < sketches; index++) {
    const saved = {
      version: 1,
      name: `set ${index}`,
      tags: [`tag${index % 9}`],
      saved: TIME,
      piece: piece(index + 1),
    };
    writeFileSync(join(home, `sketches/set ${index}.json`), JSON.stringify(saved));
  }
}
