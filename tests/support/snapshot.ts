import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./deck.ts";

/** Compares text with a committed file, or with UPDATE_SNAPSHOTS=1 rewrites the file. */
export function assertCommitted(file: string, text: string): void {
  const path = join(ROOT, file);
  if (process.env.UPDATE_SNAPSHOTS) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  const committed = (existsSync(path) ? readFileSync(path, "utf8") : "").split("\n");
  const fresh = text.split("\n");
  const line = [...fresh, null].findIndex((text, index) => text !== (committed[index] ?? null));
  assert.ok(
    line < 0,
    `${file}:${line + 1} is stale; rerun with UPDATE_SNAPSHOTS=1 and review the diff.\n` +
      `- ${committed[line]}\n+ ${fresh[line]}`,
  );
}
