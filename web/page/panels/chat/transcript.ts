// A chat's turns. All that an agent says becomes text, never markup.
import { button, fill, h } from "../../dom.ts";
import { say } from "../../messages.ts";
import type { Chat, Part, ToolCall, Turn } from "./host.ts";
import type { Store } from "./store.ts";

const SHOWN_PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/** A click that comes sooner after the requests have changed was aimed at another. */
const READING_MS = 600;

export function attempt(work: Promise<unknown>): void {
  work.catch((error: Error) => say("error", error.message));
}

/** Code between fences gets a box. */
function prose(content: string): HTMLElement[] {
  const pieces = content.split(/^```.*$\n?/m).map((piece) => piece.replace(/^\n+|\s+$/g, ""));
  return pieces.flatMap((piece, index) => (piece ? [h(index % 2 ? "pre" : "p", "", piece)] : []));
}

/** A line for each argument, so that code reads as code. */
function readable(input: string): string {
  try {
    const show = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
    const fields = Object.entries(JSON.parse(input.startsWith("{") ? input : ""));
    return fields.map(([name, value]) => `${name}: ${show(value)}`).join("\n");
  } catch {
    return input;
  }
}

function inputBox(input: string): HTMLElement {
  if (!/^--- .*\n\+\+\+ /m.test(input)) return h("pre", "", readable(input));
  const kind = (line: string) => ({ "+": "added", "-": "removed" })[line[0]!] ?? "";
  return h("pre", "", ...input.split(/(?<=\n)/).map((line) => h("span", kind(line), line)));
}

function picture(store: Store, uri: string, type: string): HTMLElement {
  const image = h("img", { alt: "What the agent saw" });
  const read = store.host.call<{ data: string }>("resourceRead", { uri, encoding: "base64" });
  attempt(read.then(({ data }) => (image.src = `data:${type};base64,${data}`)));
  return image;
}

function toolCall(store: Store, turnId: string, call: ToolCall): HTMLElement {
  const { toolCallId, toolInput, status, options = [], content = [] } = call;
  const title = call.invocationMessage || call.displayName;
  const input = toolInput && toolInput !== "{}" && inputBox(toolInput);
  if (status === "pending-confirmation") {
    const answers = options.map(({ id, label, kind }) => {
      const answer = { turnId, toolCallId, approved: kind === "approve", selectedOptionId: id };
      const action = { type: "chat/toolCallConfirmed", confirmed: "user-action", ...answer };
      return button(label, () => attempt(store.tellChat(action)));
    });
    return h("div", "request", h("b", "", title), input, h("fieldset", "answers", ...answers));
  }
  const outcome = call.success === false ? "failed" : status;
  const details = h("details", `call ${outcome}`, h("summary", "", title), input);
  const output = () =>
    content.map(({ text, uri, contentType = "", after }) =>
      uri && SHOWN_PICTURES.includes(contentType)
        ? picture(store, uri, contentType)
        : h("pre", "", text ?? after?.uri ?? contentType),
    );
  details.addEventListener("toggle", () => details.append(...output()), { once: true });
  return details;
}

function part(store: Store, turnId: string, it: Part): HTMLElement {
  if (it.kind === "toolCall") return toolCall(store, turnId, it.toolCall);
  if (it.kind === "error") return h("p", "failure", it.error.message);
  if (it.kind === "markdown") return h("div", "said", ...prose(it.content));
  return h("p", "quiet", it.content);
}

type Row = [key: string, build: () => HTMLElement];

function rows(store: Store, turn: Turn): Row[] {
  const { id, message, responseParts, state } = turn;
  const version = (it: Part) =>
    "id" in it ? it.content.length : JSON.stringify(it.kind === "toolCall" && it.toolCall);
  const ending = () =>
    h(
      "div",
      "ending",
      state === "cancelled" && h("span", "quiet", "Cancelled"),
      button("Fork", () => attempt(store.branch("fork", id)), "Go on from here in a copy"),
      button("Side chat", () => attempt(store.branch("sideChat", id)), "Ask about this, apart"),
    );
  return [
    [id, () => h("p", "asked", message.text)],
    ...responseParts.map((it, at): Row => [
      `${id} ${at} ${version(it)}`,
      () => part(store, id, it),
    ]),
    state ? [`${id} ended`, ending] : [`${id} runs`, () => h("p", "working", "Working")],
  ];
}

function pending(store: Store, chat: Chat): Row[] {
  const row = (kind: string, id: string, text: string): Row => {
    const remove = () => attempt(store.tellChat({ type: "chat/pendingMessageRemoved", kind, id }));
    return [
      `${kind} ${id} ${text}`,
      () => h("p", "pending", h("span", "what", `${kind}: ${text}`), button("Remove", remove)),
    ];
  };
  const { steeringMessage: steering, queuedMessages = [] } = chat;
  return [
    ...(steering ? [row("steering", steering.id, steering.message.text)] : []),
    ...queuedMessages.map(({ id, message }) => row("queued", id, message.text)),
  ];
}

/** Rows that have not changed stay in place, with their focus, selection and open details. */
export class Transcript {
  readonly element = h("div", { className: "transcript", role: "log" });
  private shown = new Map<string, HTMLElement>();

  private answers: HTMLFieldSetElement[] = [];
  private reading?: number;

  constructor(private readonly store: Store) {}

  draw(): void {
    const { element, store } = this;
    const { chat } = store;
    if (!chat) {
      this.shown.clear();
      return fill(element, !store.uri && h("p", "quiet", "Ask an agent to change the picture."));
    }
    const earlier: Row = ["earlier", () => button("Earlier turns", () => store.showEarlier())];
    const turns = chat.activeTurn ? [...chat.turns, chat.activeTurn] : chat.turns;
    const wanted = [
      ...(chat.turnsNextCursor ? [earlier] : []),
      ...turns.flatMap((turn) => rows(store, turn)),
      ...pending(store, chat),
    ];
    const isAtEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 40;
    this.shown = new Map(wanted.map(([key, build]) => [key, this.shown.get(key) ?? build()]));
    const kept = new Set<Element>(this.shown.values());
    for (const child of [...element.children]) if (!kept.has(child)) child.remove();
    let next = element.firstElementChild;
    for (const row of kept) {
      if (row === next) next = next.nextElementSibling;
      else element.insertBefore(row, next);
    }
    if (isAtEnd) this.toEnd();
    this.holdAnswers();
  }

  /** When a request comes or goes, other buttons move under the pointer. */
  private holdAnswers(): void {
    const [before, answers] = [this.answers, [...this.element.querySelectorAll("fieldset")]];
    if (answers.length === before.length && answers.every((it, at) => it === before[at])) return;
    this.answers = answers;
    const disable = (disabled: boolean) => answers.forEach((it) => (it.disabled = disabled));
    disable(true);
    clearTimeout(this.reading);
    this.reading = window.setTimeout(disable, READING_MS, false);
  }

  toEnd(): void {
    this.element.scrollTop = this.element.scrollHeight;
  }
}
