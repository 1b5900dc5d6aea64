// The page that sketches see. What a block adds to it goes when the block does.
import { callBack, failLater } from "../../runtime/exceptions.ts";
import { print } from "../../runtime/problems.ts";
import { current, watchEntries, type Run } from "../../runtime/runs.ts";
import { globals, surface } from "../../runtime/surface.ts";

const leftovers = new Map<() => void, Run>();

function whenEnded(undo: () => void, run = current): void {
  if (run.block.serial >= 0) leftovers.set(undo, run);
}

export function clearLeftovers(): void {
  for (const [undo, run] of leftovers) if (run.ended && leftovers.delete(undo)) undo();
}

function ownElements(): void {
  let run = current;
  const note = (changes: MutationRecord[]): void => {
    for (const node of changes.flatMap((change) => [...change.addedNodes])) {
      if (node.parentNode) whenEnded(() => node.parentNode?.removeChild(node), run);
    }
  };
  const observer = new MutationObserver(note);
  observer.observe(document.body, { childList: true });
  watchEntries((next) => {
    note(observer.takeRecords());
    run = next;
  });
}

function ownListeners(target: EventTarget): void {
  const [add, remove] = [
    target.addEventListener.bind(target),
    target.removeEventListener.bind(target),
  ];
  const wrappers = new WeakMap<object, EventListener>();
  target.addEventListener = (type, listener, options) => {
    if (typeof listener !== "function" || type === "error") return add(type, listener, options);
    const run = current;
    const wrapper: EventListener = (event) => callBack(run, () => listener.call(target, event));
    wrappers.set(listener, wrapper);
    add(type, wrapper, options);
    whenEnded(() => remove(type, wrapper, options));
  };
  target.removeEventListener = (type, listener, options) =>
    remove(type, (listener && wrappers.get(listener)) ?? listener, options);
}

function reportErrors(): void {
  window.addEventListener("error", (event) => failLater(event.error ?? event.message));
  window.addEventListener("unhandledrejection", (event) => failLater(event.reason));
  const { log, warn } = console;
  console.log = (...values) => (print(...values), log(...values));
  // hydra-synth catches whatever a frame throws, and only logs it.
  console.warn = (...values) =>
    values[0] === "Error during tick():" ? failLater(values[1]) : warn(...values);
}

/** Browsers often deny storage to another site's frame, so here it lasts as long as the stage. */
function pretendStorage(name: string): void {
  const items = new Map<string, string>();
  const value = {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: (key: string, item: unknown) => void items.set(key, String(item)),
    removeItem: (key: string) => void items.delete(key),
    clear: () => items.clear(),
  };
  Object.defineProperty(window, name, { value });
}

export function installPage(): void {
  // Enough of a stack to reach the block from inside Hydra.
  Object.assign(Error, { stackTraceLimit: 40 });
  reportErrors();
  // p5 puts every canvas in this, and would otherwise make it for the first block that asks.
  document.body.append(document.createElement("main"));
  ownElements();
  [window, document, document.body].forEach(ownListeners);
  ["localStorage", "sessionStorage"].forEach(pretendStorage);
}

interface Sketch {
  canvas: HTMLCanvasElement;
  setup(): void;
  draw(): void;
  createCanvas(width: number, height: number, renderer: unknown): void;
  remove(): void;
}

/** Adds p5 and, as the official editor has it, `P5`: a p5 with a canvas ready to use as a source. */
export function installP5(script: string): void {
  surface.evaluate(script, "p5.js");
  const Base = globals.p5 as new (sketch: (sketch: Sketch) => void) => Sketch;
  globals.P5 = class extends Base {
    constructor({ width = innerWidth, height = innerHeight, mode = "P2D" } = {}) {
      super((sketch) => {
        sketch.setup = () => sketch.createCanvas(width, height, Reflect.get(sketch, mode));
        sketch.draw = () => {};
      });
      Object.assign(this.canvas.style, { position: "fixed", top: "0", left: "0" });
      whenEnded(() => this.remove());
    }

    show(): void {
      this.canvas.style.visibility = "visible";
    }

    hide(): void {
      this.canvas.style.visibility = "hidden";
    }
  };
}
