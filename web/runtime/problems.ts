// Collects errors and warnings, each placed in the user's code.
import { current, runs, type Run } from "./runs.ts";
import { surface } from "./surface.ts";

export type Kind =
  | "syntax"
  | "exception"
  | "argument"
  | "shader"
  | "load"
  | "needs_browser"
  | "timeout"
  | "memory"
  | "locked"
  | "flash"
  | "suspect";

interface Details {
  hint?: string;
  nearest?: string;
  glsl?: { function: string; line?: number; source: string; log: string };
  tolerable?: boolean;
}

export interface Problem extends Details {
  kind: Kind;
  message: string;
  block: string;
  line?: number;
  column?: number;
}

export interface Finding extends Details {
  kind: Kind;
  message: string;
  /** A stack trace that leads to the user's code. */
  site?: string;
  /** The word near the site that the column should point at. */
  word?: string;
}

export interface Position {
  run: Run;
  line: number;
  /** In UTF-16 units, from 0. */
  index: number;
  text: string;
}

/** An error whose cause is already known. */
export class Refusal extends Error {
  constructor(readonly finding: Finding) {
    super(finding.message);
  }
}

const MAX_PER_BLOCK = 20;
const MAX_CONSOLE_LINES = 50;
const MAX_MESSAGE = 500;

export const found = {
  errors: [] as Problem[],
  warnings: [] as Problem[],
  console: [] as string[],
};

export function here(): string {
  return new Error().stack ?? "";
}

/** The innermost place in a running block that `site` passes through. */
export function locate(site = ""): Position | undefined {
  for (const [, file, row, column] of site.matchAll(/(block#\d+):(\d+):(\d+)/g)) {
    const run = [...runs.values(), current].find((candidate) => candidate.file === file);
    if (!run) continue;
    const lines = run.block.code.trimEnd().split(/\r\n|\n|\r/);
    // The first line of the evaluated text is the wrapper's.
    const line = Math.max(1, Math.min(Number(row) - 1, lines.length));
    const text = lines[line - 1] ?? "";
    const index =
      Number(row) - 1 > lines.length
        ? text.length
        : surface.indexOfColumn(text, Number(column) - 1);
    return { run, line, index, text };
  }
  return undefined;
}

function closestWord({ text, index }: Position, word: string): number {
  const starts = [...text.matchAll(/[\p{L}\p{N}_$]+/gu)]
    .filter((match) => match[0] === word)
    .map((match) => match.index);
  return starts.sort((a, b) => Math.abs(a - index) - Math.abs(b - index))[0] ?? index;
}

export function place({ site, word, ...finding }: Finding): Problem {
  const message = shorten(finding.message);
  const position = locate(site);
  if (!position) return { ...finding, message, block: current.block.name };
  const index = word ? closestWord(position, word) : position.index;
  const column = [...position.text.slice(0, index)].length + 1;
  return { ...finding, message, block: position.run.block.name, line: position.line, column };
}

function record(list: Problem[], finding: Finding): void {
  // Errors and warnings have an allowance each, so that warnings cannot crowd an error out.
  const prefix = list === found.errors ? "error" : "warning";
  const key = `${prefix} ${finding.message}`;
  const { reported } = current;
  if (
    reported.has(key) ||
    [...reported].filter((seen) => seen.startsWith(prefix)).length >= MAX_PER_BLOCK
  )
    return;
  reported.add(key);
  list.push(place(finding));
}

export function fail(finding: Finding): void {
  if (finding.kind === "needs_browser") current.needsBrowser = true;
  record(found.errors, finding);
}

export function warn(finding: Omit<Finding, "kind">): void {
  record(found.warnings, { kind: "suspect", ...finding });
}

export function print(...values: unknown[]): void {
  if (!current.written || found.console.length >= MAX_CONSOLE_LINES) return;
  found.console.push(
    shorten(values.map((value) => (typeof value === "string" ? value : describe(value))).join(" ")),
  );
}

function shorten(text: string): string {
  const short = text.length > MAX_MESSAGE ? `${text.slice(0, MAX_MESSAGE)}…` : text;
  // Half a surrogate pair is not valid JSON text.
  return short.replace(/\p{Surrogate}/gu, "\uFFFD");
}

/** A value as a message should name it. */
export function describe(value: unknown): string {
  if (typeof value === "function") return "a function";
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  if ("transforms" in value) return "a chain";
  if ("getTexture" in value && "label" in value) return String(value.label);
  try {
    return JSON.stringify(value);
  } catch {
    return "an object";
  }
}
