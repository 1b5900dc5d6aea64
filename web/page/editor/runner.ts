// Sends the editor's text to the deck, and shows the verdict where it belongs.
import type { EditorView } from "@codemirror/view";
import { messageOf } from "../../tab/calls.ts";
import type { Link } from "../../tab/link.ts";
import { sleep } from "../../tab/natives.ts";
import type { Section, Sections } from "../../tab/sections.ts";
import { say, tell } from "../messages.ts";
import type { Change } from "../panels/history.ts";
import { flash, showProblems, type Located } from "./marks.ts";

/** Each value that a drag sends is a change in the history. */
const DRAG_PAUSE_MS = 120;
const MAX_OVERTAKING = 50;

function freeName(stem: string, isTaken: (name: string) => boolean): string {
  let name = stem;
  for (let number = 2; isTaken(name); number++) name = `${stem}-${number}`;
  return name;
}

function sectionAt(all: Section[], position: number): Section | undefined {
  return all.findLast(({ from }) => from <= position) ?? all[0];
}

export class Runner {
  isDragging = false;

  constructor(
    private readonly link: Link,
    private readonly view: EditorView,
    private readonly sections: Sections,
  ) {}

  private get cursor(): number {
    return this.view.state.selection.main.head;
  }

  private async attempt(work: () => Promise<unknown>): Promise<void> {
    if (this.link.welcome && !this.link.welcome.key)
      return say(
        "warning",
        `This page can only watch. Run \`${this.link.welcome.command} open\` to play.`,
      );
    await work().catch((thrown) => say("error", messageOf(thrown)));
  }

  private markerFor(stem: string, all: Section[], also = ""): string {
    const taken = [...all, ...(this.link.latest.piece?.blocks ?? [])].map(({ name }) => name);
    return freeName(
      stem.replace(/-\d+$/, "").slice(0, 58) || "main",
      (name) => taken.includes(name) || name === also,
    );
  }

  private insert(from: number, insert: string): void {
    const changes = this.view.state.changes({ from, insert });
    this.view.dispatch({ changes, selection: this.view.state.selection.map(changes, 1) });
  }

  /** Code above the first marker gets one, if `isWanted`. */
  private nameTheTop(isWanted: (top: Section) => boolean): Promise<void> {
    return this.sections.with((all) => {
      const [top] = all;
      if (
        top?.name === "" &&
        top.line === 1 &&
        !/^\s*\/\/\s*@block\s*$/im.test(this.view.state.doc.line(1).text) &&
        isWanted(top)
      ) {
        this.insert(0, `// @block ${this.markerFor("main", all)}\n`);
      }
    });
  }

  private async send(tool: string, args: object, sent: Section[], good?: string): Promise<void> {
    const seen = this.sections.change;
    for (const { name, code } of sent) this.sections.sent.set(name, code);
    const answer = await this.link.call<{ change?: number }>(tool, args);
    const { errors = [], warnings = [] } = answer as { errors?: Located[]; warnings?: Located[] };
    const warning = warnings.find(({ kind }) => kind === "flash") ?? warnings[0];
    if (answer.ok && warning) say("warning", `${warning.message}.`, warning.hint);
    // This hint points an agent to the answer's list, which the person sees as underlines.
    else if (!answer.ok && answer.hint.includes("`errors`")) say("error", answer.say);
    else tell(answer, good);
    if (answer.ok && answer.change !== undefined) await this.tellOfOverwritten(seen, answer.change);
    await this.sections.with((all) => {
      showProblems(this.view, all, [...errors, ...warnings]);
      if (!answer.ok)
        flash(
          this.view,
          all.filter(({ name }) => sent.some((it) => it.name === name)),
          "refused",
        );
    });
  }

  /** An agent's write may land between the key press and its turn. The person wins, but is told. */
  private async tellOfOverwritten(seen: number, change: number): Promise<void> {
    if (change <= seen + 1) return;
    const answer = await this.link.call<{ changes: Change[] }>("hydra_history", {
      before: change + 1,
      limit: Math.min(change - seen, MAX_OVERTAKING),
    });
    const [own, ...others] = answer.ok ? answer.changes : [];
    const replaced = [...(own?.wrote ?? []), ...(own?.dropped ?? [])];
    const touched = others
      .filter(({ author }) => author === "agent")
      .flatMap(({ wrote = [], dropped = [] }) => [...wrote, ...dropped]);
    const lost = replaced.filter((name) => touched.includes(name));
    if (lost.length > 0)
      say(
        "warning",
        `An agent changed ${lost.join(", ")} just as you ran this, and your text replaced that.`,
        "History has the agent's version.",
      );
  }

  private async runSection(section: Section | undefined): Promise<void> {
    if (!section) return;
    const { name, code } = section;
    if (code !== "")
      return this.send("hydra_block", { name, code }, [section], `${name} is playing`);
    // Its empty section then goes with it.
    if (this.sections.base.has(name)) this.sections.base.set(name, "");
    await this.drop(name);
  }

  drop(name: string): Promise<void> {
    return this.attempt(() => this.send("hydra_drop", { name }, [], `Dropped ${name}`));
  }

  runBlock(): Promise<void> {
    return this.attempt(async () => {
      // The cursor may move on while the deck finds the sections.
      const [{ doc }, pressedAt] = [this.view.state, this.cursor];
      const position = (): number => (this.view.state.doc === doc ? pressedAt : this.cursor);
      await this.nameTheTop((top) => position() <= top.to);
      await this.runSection(await this.sections.with((all) => sectionAt(all, position())));
    });
  }

  /** The text becomes the piece, so blocks whose text is gone go too. */
  runAll(): Promise<void> {
    return this.attempt(async () => {
      await this.nameTheTop(() => true);
      const [all, code] = await this.sections.with((all, text) => [all, text] as const);
      if (all.every((section) => section.code === ""))
        await this.send("hydra_hush", {}, [], "Nothing is playing");
      else await this.send("hydra_sketch", { code }, all, "Every block is playing");
    });
  }

  /** Only blocks can play, so a paragraph among others first becomes a block of its own. */
  runParagraph(): Promise<void> {
    return this.attempt(async () => {
      await this.nameTheTop((top) => this.cursor <= top.to);
      await this.sections.with((all) => {
        const section = sectionAt(all, this.cursor);
        const { doc } = this.view.state;
        if (!section?.code) return;
        const end = section.first_line + section.code.split("\n").length - 1;
        const isBlank = (line: number): boolean => doc.line(line).text.trim() === "";
        let first = Math.max(section.first_line, Math.min(end, doc.lineAt(this.cursor).number));
        while (isBlank(first)) first--;
        let last = first;
        while (first > section.first_line && !isBlank(first - 1)) first--;
        while (last < end && !isBlank(last + 1)) last++;
        let next = last + 1;
        while (next <= end && isBlank(next)) next++;
        const own = first > section.first_line ? this.markerFor(section.name, all) : "";
        if (next <= end)
          this.insert(doc.line(next).from, `// @block ${this.markerFor(section.name, all, own)}\n`);
        if (own) this.insert(doc.line(first).from, `// @block ${own}\n`);
        if (isBlank(doc.lineAt(this.cursor).number))
          this.view.dispatch({ selection: { anchor: doc.line(first).from } });
      });
      await this.runBlock();
    });
  }

  /** A drag plays as it goes, unless the block holds other edits that the person has not sent. */
  beginDrag(position: number): () => void {
    const before = this.view.state.doc.toString();
    const playing = this.link.outline(before).then(
      (spans) => {
        const line = before.slice(0, position).split("\n").length;
        const span = spans.findLast((it) => it.line <= line);
        return span && !this.sections.isUnsent(span) ? span.name : undefined;
      },
      () => undefined,
    );
    let hasMoved = false;
    return async () => {
      hasMoved = true;
      if (this.isDragging) return;
      this.isDragging = true;
      // By name, since the last value is sent after the person may have clicked elsewhere.
      const name = await playing;
      const run = async (): Promise<void> =>
        this.runSection(await this.sections.with((all) => all.find((it) => it.name === name)));
      while (hasMoved && name !== undefined) {
        hasMoved = false;
        await Promise.all([this.attempt(run), sleep(DRAG_PAUSE_MS)]);
      }
      this.isDragging = false;
    };
  }
}
