// `pointer`, `drag` and `scroll`. Each sends a pointer event and then a mouse event, as a browser
// does: OrbitControls hears only the first, and pit-js only the second.

import { shown } from "./app.ts";
import { hold, modifiers } from "./keys.ts";
import type { Deadline } from "./link.ts";
import { epoch, now, sleep } from "./natives.ts";
import { rounded, swap } from "./three.ts";

export type Space = "pixels" | "ndc";
type Point = [number, number];

const BUTTONS = {
  left: { button: 0, bit: 1, click: "click" },
  middle: { button: 1, bit: 4, click: "auxclick" },
  right: { button: 2, bit: 2, click: "contextmenu" },
};
type Button = keyof typeof BUTTONS;

let last: Point | undefined;
let buttons = 0;
let hovered: Element | undefined;
/** What was pressed gets every event until the release. */
let pressed: Element | undefined;

/** In CSS pixels from the canvas's top left corner. */
export function toCanvas([x, y]: Point, space?: Space): Point {
  const { width, height } = shown().screen.canvas.getBoundingClientRect();
  return space === "ndc" ? [((x + 1) * width) / 2, ((1 - y) * height) / 2] : [x, y];
}

function toViewport(point: Point, space?: Space): Point {
  const { left, top } = shown().screen.canvas.getBoundingClientRect();
  const [x, y] = toCanvas(point, space);
  return [rounded(left + x), rounded(top + y)];
}

function elementAt([x, y]: Point): Element {
  const { canvas } = shown().screen;
  const root = canvas.getRootNode() as Partial<DocumentOrShadowRoot>;
  return pressed ?? root.elementFromPoint?.(x, y) ?? canvas;
}

function mouseInit([x, y]: Point): MouseEventInit {
  const [fromX, fromY] = last ?? [x, y];
  const always = { bubbles: true, cancelable: true, composed: true, view: window };
  const place = { clientX: x, clientY: y, screenX: x, screenY: y };
  return {
    ...always,
    ...modifiers(),
    ...place,
    movementX: x - fromX,
    movementY: y - fromY,
    buttons,
  };
}

function send(target: Element, action: string, at: Point, more: MouseEventInit = {}): string[] {
  const init = { ...mouseInit(at), ...more };
  const mouse = { pointerId: 1, pointerType: "mouse", isPrimary: true, pressure: buttons && 0.5 };
  // A browser refuses to capture a pointer that is not real, or takes the performer's own.
  const ignore = (): void => {};
  const captures = { setPointerCapture: ignore, releasePointerCapture: ignore };
  const restore = swap(Element.prototype, captures);
  target.dispatchEvent(new PointerEvent(`pointer${action}`, { button: -1, ...mouse, ...init }));
  target.dispatchEvent(new MouseEvent(`mouse${action}`, init));
  restore();
  return [`pointer${action}`, `mouse${action}`];
}

function move(at: Point): string[] {
  const target = elementAt(at);
  if (target !== hovered) {
    if (hovered) send(hovered, "out", at);
    if (hovered) send(hovered, "leave", at, { bubbles: false });
    send(target, "over", at);
    send(target, "enter", at, { bubbles: false });
    hovered = target;
  }
  const sent = send(target, "move", at);
  last = at;
  return sent;
}

function press(at: Point, name: Button): string[] {
  const moved = move(at);
  pressed = elementAt(at);
  buttons |= BUTTONS[name].bit;
  return [...moved, ...send(pressed, "down", at, { button: BUTTONS[name].button, detail: 1 })];
}

function release(at: Point, name: Button): string[] {
  const { button, bit, click } = BUTTONS[name];
  const target = elementAt(at);
  const wasDown = buttons & bit;
  buttons &= ~bit;
  if (buttons === 0) pressed = undefined;
  const sent = send(target, "up", at, { button, detail: 1 });
  if (!wasDown || target !== elementAt(at)) return sent;
  target.dispatchEvent(new MouseEvent(click, { ...mouseInit(at), button, detail: 1 }));
  return [...sent, click];
}

/** With no click, which would be a new act. */
export function releaseButtons(): void {
  for (const { button, bit } of Object.values(BUTTONS)) {
    if (!pressed || !(buttons & bit)) continue;
    buttons &= ~bit;
    send(pressed, "up", last!, { button, detail: 1 });
  }
  pressed = undefined;
}

interface Aimed {
  x: number;
  y: number;
  space?: Space;
}

export async function pointer(asked: Aimed & { action: string; button: Button; hold_ms: number }) {
  const { action, button } = asked;
  const at = toViewport([asked.x, asked.y], asked.space);
  if (action === "move") return { dispatched: move(at), at };
  const dispatched = action === "up" ? [] : press(at, button);
  try {
    if (action === "click") await hold(asked.hold_ms);
  } finally {
    if (action !== "down") dispatched.push(...release(at, button));
  }
  return { dispatched, at };
}

interface Drag {
  from: Point;
  to: Point;
  steps: number;
  duration_ms: number;
  button: Button;
  space?: Space;
}

export async function drag(asked: Drag, { deadline }: Deadline) {
  const [from, to] = [toViewport(asked.from, asked.space), toViewport(asked.to, asked.space)];
  const dispatched = press(from, asked.button);
  const started = now();
  try {
    await hold(0);
    for (let step = 1; step <= asked.steps; step++) {
      const share = step / asked.steps;
      // By the clock, since a hidden tab's timers fire only once a second.
      await sleep(started + share * asked.duration_ms - now());
      if (epoch() > deadline) break;
      const along = (axis: 0 | 1): number => from[axis] + (to[axis] - from[axis]) * share;
      dispatched.push(...move([along(0), along(1)]));
    }
    await hold(0);
  } finally {
    dispatched.push(...release(last!, asked.button));
  }
  // A drag that met its deadline stopped short of `to`.
  return { dispatched: [...new Set(dispatched)], from, to: last!.map(rounded) };
}

export function scroll(asked: Aimed & { delta: number }) {
  const at = toViewport([asked.x, asked.y], asked.space);
  elementAt(at).dispatchEvent(new WheelEvent("wheel", { ...mouseInit(at), deltaY: asked.delta }));
  return { dispatched: ["wheel"], at, delta: asked.delta };
}
