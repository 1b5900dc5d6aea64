// The piece as text: it follows the deck, and keeps what the person has not sent.
import { Prec, Transaction } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import type { Link } from "../../tab/link.ts";
import type { Piece } from "../../tab/protocol.ts";
import { Sections, type Edit, type Section } from "../../tab/sections.ts";
import { button, fill, h } from "../dom.ts";
import { say } from "../messages.ts";
import { loadDraft, saveDraft } from "./draft.ts";
import { loadFunctions } from "./functions.ts";
import { flash, showLabels, type Label } from "./marks.ts";
import { numberDragging } from "./numbers.ts";
import { Runner } from "./runner.ts";
import { createView, setLocked } from "./view.ts";

export class Editor {
  readonly view: EditorView;
  readonly runner: Runner;
  /** Offers to drop the blocks that play on although their text is gone. */
  readonly orphans = h("div", "orphans");
  private readonly sections: Sections;
  private previous?: Piece;
  /** The first text leaves the cursor at the top. */
  private hasFollowed = false;
  private isRelabelling = false;
  /** A pull is the person's own act, so they can undo it. */
  private isPulling = false;

  constructor(private readonly link: Link) {
    const key = (name: string, run: () => unknown) => ({
      key: name,
      scope: "editor run",
      run: () => (run(), true),
    });
    this.view = createView([
      Prec.highest(
        keymap.of([
          ...["Ctrl", "Mod"].flatMap((control) => [
            key(`${control}-Enter`, () => this.runner.runBlock()),
            key(`Shift-${control}-Enter`, () => this.runner.runAll()),
          ]),
          key("Alt-Enter", () => this.runner.runParagraph()),
        ]),
      ),
      numberDragging((position) => this.runner.beginDrag(position)),
      EditorView.updateListener.of(({ docChanged }) => docChanged && this.changed()),
    ]);
    this.sections = new Sections(link, {
      text: () => this.view.state.doc.toString(),
      edit: (edits) => this.edit(edits),
    });
    this.runner = new Runner(link, this.view, this.sections);
    const restored = loadDraft().then(({ text, base }) => {
      for (const [name, code] of base) this.sections.base.set(name, code);
      this.edit([{ from: 0, to: 0, insert: text }]);
    });
    link.on("welcome", ({ key }) => restored.then(() => setLocked(this.view, !key)));
    link.on("piece", (piece) =>
      restored
        .then(() => this.follow(piece))
        .catch((error: Error) => link.welcome && say("error", error.message)),
    );
  }

  private edit(edits: Edit[]): void {
    const { state } = this.view;
    const changes = state.changes(edits);
    // Left in front of a new marker, the cursor would type into it.
    const { head } = state.selection.main;
    const isPushed =
      this.hasFollowed &&
      edits.some(({ from, to, insert }) => from === head && to === head && /^\/\//.test(insert));
    this.view.dispatch({
      changes,
      selection: isPushed ? state.selection.map(changes, 1) : undefined,
      annotations: Transaction.addToHistory.of(this.isPulling),
    });
  }

  private async follow(piece: Piece): Promise<void> {
    const { previous, link } = this;
    this.previous = piece;
    const isNew = (name: string): boolean => {
      const [before, now] = [previous, piece].map(
        (it) => it?.blocks.find((block) => block.name === name)?.serial,
      );
      return before !== now;
    };
    await this.sections.follow();
    this.hasFollowed = true;
    await this.sections.with((all) => {
      const ran = all.filter((section) => isNew(section.name) && !this.sections.isUnsent(section));
      if (previous && ran.length > 0 && !this.runner.isDragging) flash(this.view, ran, "ran");
      this.relabel(all);
    });
    const defines = [...piece.blocks, ...(previous?.blocks ?? [])].some(
      ({ name, code }) => isNew(name) && /setFunction|loadScript/.test(code),
    );
    if (link.welcome?.key && (defines || !previous)) await loadFunctions(link);
  }

  /** Takes the deck's version of blocks that changed under the person's edits, or were deleted. */
  async pull(only?: string): Promise<void> {
    const blocks = this.link.latest.piece?.blocks ?? [];
    const present = await this.sections.with((all) => new Set(all.map(({ name }) => name)));
    const wanted = blocks
      .filter((block) => !present.has(block.name) || this.sections.isUnsent(block))
      .map(({ name }) => name);
    this.isPulling = true;
    await this.sections
      .follow((name) => wanted.includes(name) && (only ?? name) === name)
      .finally(() => (this.isPulling = false));
    say("good", "The editor has the deck's changes. Ctrl-Z brings your text back.");
    this.changed();
  }

  private changed(): void {
    saveDraft({ text: this.view.state.doc.toString(), base: this.sections.base }, true);
    if (this.isRelabelling) return;
    this.isRelabelling = true;
    // With no deck the labels wait; the next piece brings them up to date.
    void this.sections
      .with((all) => this.relabel(all))
      .catch(() => {})
      .finally(() => (this.isRelabelling = false));
  }

  private relabel(all: Section[]): void {
    const blocks = this.link.latest.piece?.blocks ?? [];
    const labels = all.map((section): Label => {
      const block = blocks.find(({ name }) => name === section.name);
      const state =
        section.code === block?.code
          ? undefined
          : block && this.sections.isUnsent(block)
            ? "behind"
            : "unsent";
      return { section, author: block?.author, state };
    });
    const gone = blocks.filter(({ name }) => !all.some((section) => section.name === name));
    showLabels(this.view, labels);
    const offer = ({ name }: { name: string }): HTMLElement =>
      h(
        "p",
        "",
        h("b", "", name),
        " still plays. ",
        button("Drop it", () => this.runner.drop(name)),
        button("Bring the text back", () => this.pull(name)),
      );
    const offered = gone.slice(0, 3);
    const names = offered.map(({ name }) => name).join(" ");
    // A button that is replaced under the pointer loses its click.
    if (this.orphans.dataset.names !== names) fill(this.orphans, ...offered.map(offer));
    this.orphans.dataset.names = names;
    saveDraft(
      { text: this.view.state.doc.toString(), base: this.sections.base },
      gone.length > 0 || labels.some(({ state }) => state),
    );
  }
}
