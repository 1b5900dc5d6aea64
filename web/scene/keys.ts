// `key`, and the modifiers that it leaves held.

import { mainScreen } from "./app.ts";
import { now, sleep } from "./natives.ts";

/** `key` and the legacy `keyCode` on a US layout, where the code does not spell them. */
const KEYS: Record<string, [string, number]> = {
  Space: [" ", 32],
  Backspace: ["Backspace", 8],
  Tab: ["Tab", 9],
  Enter: ["Enter", 13],
  Shift: ["Shift", 16],
  Control: ["Control", 17],
  Alt: ["Alt", 18],
  Meta: ["Meta", 91],
  Escape: ["Escape", 27],
  PageUp: ["PageUp", 33],
  PageDown: ["PageDown", 34],
  End: ["End", 35],
  Home: ["Home", 36],
  ArrowLeft: ["ArrowLeft", 37],
  ArrowUp: ["ArrowUp", 38],
  ArrowRight: ["ArrowRight", 39],
  ArrowDown: ["ArrowDown", 40],
  Delete: ["Delete", 46],
  Semicolon: [";", 186],
  Equal: ["=", 187],
  Comma: [",", 188],
  Minus: ["-", 189],
  Period: [".", 190],
  Slash: ["/", 191],
  Backquote: ["`", 192],
  BracketLeft: ["[", 219],
  Backslash: ["\\", 220],
  BracketRight: ["]", 221],
  Quote: ["'", 222],
};

const held = new Set<string>();

export function modifiers(): EventModifierInit {
  const isHeld = (name: string): boolean => held.has(`${name}Left`) || held.has(`${name}Right`);
  return {
    shiftKey: isHeld("Shift"),
    ctrlKey: isHeld("Control"),
    altKey: isHeld("Alt"),
    metaKey: isHeld("Meta"),
  };
}

/** Waits, and for a whole frame at least: apps that poll their input would miss a shorter press. */
export async function hold(milliseconds: number): Promise<void> {
  const screen = mainScreen();
  const started = now();
  if (screen?.isRunning) await screen.nextFrame();
  await sleep(started + milliseconds - now());
}

function meaning(code: string): [string, number] {
  const character = /^(?:Key|Digit)(.)$/.exec(code)?.[1];
  if (character)
    return [modifiers().shiftKey ? character : character.toLowerCase(), character.charCodeAt(0)];
  if (/^F\d+$/.test(code)) return [code, 111 + Number(code.slice(1))];
  return KEYS[code.replace(/^(Shift|Control|Alt|Meta)(Left|Right)$/, "$1")] ?? [code, 0];
}

function send(type: "keydown" | "keyup", code: string): string {
  if (type === "keydown") held.add(code);
  else held.delete(code);
  const [key, keyCode] = meaning(code);
  // From the canvas, an event bubbles to wherever the app listens.
  const canvas = mainScreen()?.canvas;
  const target = canvas?.isConnected ? canvas : document.body;
  const always = { bubbles: true, cancelable: true, composed: true, view: window };
  const init = { ...always, ...modifiers(), code, key, keyCode, which: keyCode };
  target.dispatchEvent(new KeyboardEvent(type, init));
  return type;
}

export function releaseKeys(): void {
  for (const code of held) send("keyup", code);
}

export async function key(asked: { code: string; action: string; hold_ms: number }) {
  const { code, action } = asked;
  const dispatched: string[] = [];
  if (action !== "up") dispatched.push(send("keydown", code));
  try {
    if (action === "press") await hold(asked.hold_ms);
  } finally {
    if (action !== "down") dispatched.push(send("keyup", code));
  }
  return { dispatched, code };
}
