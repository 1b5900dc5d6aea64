// Keeps the latest console output and uncaught errors.

import { mainScreen } from "./app.ts";
import { epoch, now } from "./natives.ts";

const CAPACITY = 200;
const MAX_CHARACTERS = 2000;
const MAX_FIELDS = 12;
const LEVELS = { debug: "log", log: "log", info: "info", warn: "warn", error: "error" } as const;

interface Entry {
  seq: number;
  level: string;
  message: string;
  at: number;
}

const entries: Entry[] = [];
let total = 0;

/** When an uncaught error last struck the app while it was drawing. */
export let struckAt = -Infinity;

/** Shallow, since a logged mesh leads to the whole scene, and its `toJSON` encodes every texture. */
function preview(value: unknown, depth = 2): string {
  if (value instanceof Error) {
    const { stack = "" } = value;
    return stack.includes(value.message) ? stack : `${value}\n${stack}`;
  }
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value !== "object" || value === null || value instanceof Date) return String(value);
  const kind = value.constructor?.name ?? "Object";
  if (depth === 0) return kind;
  const listed = (parts: string[], count: number): string =>
    [...parts, ...(count > MAX_FIELDS ? ["…"] : [])].join(", ");
  if (Array.isArray(value) || ArrayBuffer.isView(value)) {
    const items: unknown[] = Array.prototype.slice.call(value, 0, MAX_FIELDS);
    const parts = items.map((item) => preview(item, depth - 1));
    return `[${listed(parts, (value as unknown[]).length)}]`;
  }
  const keys = Object.keys(value);
  const field = (key: string): string => `${key}: ${preview(Reflect.get(value, key), depth - 1)}`;
  const fields = listed(keys.slice(0, MAX_FIELDS).map(field), keys.length);
  return `${kind === "Object" ? "" : `${kind} `}{${fields}}`;
}

function add(level: string, values: unknown[]): void {
  let message: string;
  try {
    message = values.map((value) => preview(value)).join(" ");
  } catch {
    message = "(a value that cannot be read)";
  }
  entries.push({ seq: ++total, level, message: message.slice(0, MAX_CHARACTERS), at: epoch() });
  if (entries.length > CAPACITY) entries.shift();
}

export function recordConsole(): void {
  for (const method of Object.keys(LEVELS) as (keyof typeof LEVELS)[]) {
    const print = console[method];
    console[method] = (...values) => {
      add(LEVELS[method], values);
      print.apply(console, values);
    };
  }
  const onError = (event: Event): void => {
    const { src, href } = event.target as { src?: string; href?: string };
    // The browser also reports a ResizeObserver's loop as an error, though nothing was thrown.
    const wasThrown = event instanceof ErrorEvent && !event.message.startsWith("ResizeObserver");
    if (wasThrown && mainScreen()?.isRunning) struckAt = now();
    if (event instanceof ErrorEvent) add("error", ["Uncaught", event.error ?? event.message]);
    else add("error", ["Could not load", src || href || "a script's import"]);
  };
  addEventListener("error", onError, { capture: true });
  addEventListener("unhandledrejection", ({ reason }) => add("error", ["Unhandled", reason]));
}

export function getConsole(asked: { level?: string; limit: number; since?: number }) {
  const { level, limit, since = 0 } = asked;
  const wanted = entries.filter((it) => it.seq > since && (!level || it.level === level));
  const dropped = total - entries.length;
  return { entries: wanted.slice(-limit), dropped, total, capacity: CAPACITY };
}
