// The show lock, the guards' settings, and the journal.
import type { Link } from "../../tab/link.ts";
import { button, clockTime, fill, h } from "../dom.ts";
import { say, tell } from "../messages.ts";
import type { Panel } from "./drawer.ts";

const PAGE = 50;
const CONFIRM_MS = 4000;

interface Entry {
  id: number;
  time: string;
  role: string;
  door: string;
  client?: string;
  tool: string;
  arguments?: Record<string, unknown>;
  outcome: string;
  say?: string;
}

function journalRow(entry: Entry): HTMLElement {
  const { name, action, output, path, allow, at } = entry.arguments ?? {};
  const what = [
    entry.tool.replace(/^hydra_/, ""),
    name ?? action ?? output ?? path ?? allow,
    at && `at ${at}`,
  ].flat();
  const [tag, who] =
    entry.role === "operator" ? ["human", "you"] : [entry.role, entry.client ?? entry.role];
  return h(
    "li",
    { title: JSON.stringify(entry.arguments) },
    h("time", "", clockTime(entry.time)),
    h("span", `tag ${tag}`, who),
    h("span", "what", what.join(" ").trim(), entry.outcome !== "ok" && h("small", "", entry.say)),
    h("small", "", entry.door),
  );
}

function journal(link: Link): { list: HTMLElement; load(before?: number): Promise<void> } {
  const list = h("ol", "log");
  async function load(before?: number): Promise<void> {
    const answer = await link.call<{ entries: Entry[] }>("show_journal", { limit: PAGE, before });
    if (!answer.ok) return tell(answer);
    const { entries } = answer;
    fill(
      list,
      ...(before ? list.querySelectorAll("li") : []),
      ...entries.map(journalRow),
      entries.length === PAGE && button("Earlier", () => load(entries.at(-1)?.id)),
    );
  }
  return { list, load };
}

/** A slip of the hand must not unlock a show, and a dialog would freeze the picture. */
function endButton(link: Link): HTMLElement {
  const [label, question] = ["End the show", "Click again to end it"];
  const end = button(label, async () => {
    if (end.textContent === question)
      return tell(await link.call("show_end"), "The show has ended");
    end.textContent = question;
    setTimeout(() => (end.textContent = label), CONFIRM_MS);
  });
  return end;
}

function lock(link: Link): { element: HTMLElement; render(): void } {
  const element = h("div");
  const others = h("input", {
    placeholder: "More rules, such as block:fx* knob:glow=0..0.5",
    ariaLabel: "More rules",
  });
  const choices = h("div", "choices");
  const picked = (): string[] =>
    [...choices.querySelectorAll("input")].filter((it) => it.checked).map((it) => it.value);
  const start = async (): Promise<void> => {
    const typed = others.value.split(/[\s,]+/).filter(Boolean);
    const answer = await link.call<{ notes?: string[] }>("show_start", {
      allow: [...picked(), ...typed],
    });
    if (!answer.ok) return tell(answer);
    say(answer.notes ? "warning" : "good", "The show is on.", answer.notes?.join(" "));
    others.value = "";
  };
  let shown = "";

  function render(): void {
    const { show, piece, knobs = [] } = link.latest;
    const offered = [
      ...(piece?.blocks ?? []).map(({ name }) => `block:${name}`),
      ...knobs.map(({ name }) => `knob:${name}`),
    ];
    const [on = false, rules] = show?.on ? [true, show.allow] : [false, offered];
    const state = JSON.stringify([on, rules]);
    if (state === shown) return;
    shown = state;
    const checked = on ? rules : picked();
    const choice = (value: string): HTMLElement =>
      h(
        "label",
        "",
        h("input", { type: "checkbox", value, checked: checked.includes(value) }),
        value,
      );
    fill(choices, ...rules.map(choice));
    fill(
      element,
      h("h2", "", on ? "The show is on" : "Lock for a show"),
      h(
        "p",
        "quiet",
        on && rules.length === 0 ? "Agents may change nothing." : "Agents may change only:",
      ),
      choices,
      !on && h("div", "row", others),
      h(
        "div",
        "row",
        (!on || rules.length > 0) && button(on ? "Narrow" : "Start the show", start),
        on && endButton(link),
      ),
    );
  }
  return { element, render };
}

function guards(link: Link): HTMLElement {
  const operate = async (args: object): Promise<void> =>
    tell(await link.call("show_operate", args));
  const strobes = h("input", {
    type: "checkbox",
    onchange: () => operate({ allow_strobes: strobes.checked }),
  });
  const fps = h("input", {
    type: "number",
    min: "1",
    max: "240",
    onchange: () => operate({ fps: fps.valueAsNumber }),
  });
  link.on("show", ({ settings }) => {
    strobes.checked = settings.allow_strobes;
    if (document.activeElement !== fps) fps.valueAsNumber = settings.fps;
  });
  return h(
    "div",
    "choices",
    h("label", "", strobes, "Let agents strobe"),
    h("label", "", "Keep", fps, "fps"),
  );
}

export function show(link: Link): Panel {
  const [locking, { list, load }] = [lock(link), journal(link)];
  const element = h("div", "", locking.element, guards(link), h("h2", "", "Journal"), list);
  const refresh = (): Promise<void> => (locking.render(), load());
  for (const topic of ["show", "piece", "activity"] as const)
    link.on(topic, () => element.isConnected && refresh());
  link.on("knobs", () => element.isConnected && locking.render());
  return { title: "Show", element, show: refresh };
}
