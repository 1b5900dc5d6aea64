// The deck's verdict on a sketch's flashes, and that of IRIS on a clip rendered from it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Deck, finished, ROOT } from "./deck.ts";

export type Verdict = "pass" | "warning" | "fail";

const VENV_IRIS = join(ROOT, ".venv/bin/iris");
const IRIS = existsSync(VENV_IRIS) ? VENV_IRIS : "iris";
/** Under five seconds, past which IRIS adds a rule of its own against long mild flashing. */
const CLIP = ["--size", "320x180", "--fps", "60", "--seconds", "4"];

export async function irisVerdict(deck: Deck, code: string): Promise<Verdict> {
  writeFileSync(join(deck.folder, "clip.js"), code);
  const rendered = await deck.cli(["render", "clip.js", "-o", "clip.mp4", "--overwrite", ...CLIP]);
  assert.equal(rendered.code, 0, rendered.stderr);
  const { code: status, stdout } = await finished(spawn(IRIS, ["clip.mp4"], { cwd: deck.folder }));
  assert.match(stdout, /Total Frames: 240/);
  return (["pass", "fail", "warning"] as const)[status ?? -1];
}

/** As an agent's write that starts at time 0, as the clip does. */
export async function deckVerdict(deck: Deck, code: string): Promise<[Verdict, number]> {
  await deck.call("hydra_hush");
  const answer = await deck.call("hydra_sketch", { code: `time = 0;${code}` });
  if (answer.error === "flash_risk") return ["fail", answer.flash.flashes_per_second];
  assert.ok(answer.ok, answer.say);
  const warns = answer.warnings.some(({ kind }: { kind: string }) => kind === "flash");
  return [warns ? "warning" : "pass", answer.flashes_per_second];
}

/** Between two colours, `hertz` times a second. */
export function strobe(hertz: number, on = "1, 1, 1", off = "0, 0, 0"): string {
  return `solid(${off}).blend(solid(${on}), () => Math.floor(time * ${2 * hertz} + 0.01) % 2)`;
}
