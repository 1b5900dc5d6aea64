// The line on which the page says what just happened.
import type { Refusal } from "../tab/link.ts";
import { fill, h } from "./dom.ts";

const GOOD_NEWS_MS = 3000;
const OTHER_NEWS_MS = 20_000;

export const messageLine = h("div", { className: "message", role: "status" });
let timer = 0;

export function say(tone: "good" | "warning" | "error", text: string, hint?: string): void {
  fill(
    messageLine,
    h(
      "p",
      { className: tone, onclick: () => fill(messageLine) },
      text,
      hint && h("span", "hint", ` ${hint}`),
    ),
  );
  clearTimeout(timer);
  timer = setTimeout(() => fill(messageLine), tone === "good" ? GOOD_NEWS_MS : OTHER_NEWS_MS);
}

/** Says why a call was refused, or else `good`. */
export function tell(answer: { ok: true } | Refusal, good?: string): void {
  if (!answer.ok) say("error", answer.say, answer.hint);
  else if (good) say("good", good);
}
