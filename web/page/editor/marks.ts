// What the editor draws beside the text: authors, states, flashes and errors.
import { setDiagnostics, type Diagnostic } from "@codemirror/lint";
import { StateEffect, StateField, type Extension, type Range } from "@codemirror/state";
import { Decoration, EditorView, WidgetType, type DecorationSet } from "@codemirror/view";
import type { Problem } from "../../runtime/problems.ts";
import type { Section } from "../../tab/sections.ts";
import { authorTag, h } from "../dom.ts";

const FLASH_MS = 450;

export interface Label {
  section: Section;
  /** None for a block that is not playing yet. */
  author?: string;
  state?: "unsent" | "behind";
}

const STATES = { unsent: "not sent", behind: "changed meanwhile: Shift-Ctrl-R pulls it in" };

class Tags extends WidgetType {
  constructor(private readonly label: Label) {
    super();
  }

  eq({ label }: Tags): boolean {
    return label.author === this.label.author && label.state === this.label.state;
  }

  toDOM(): HTMLElement {
    const { author, state } = this.label;
    return h(
      "span",
      "tags",
      author && authorTag(author),
      state && h("span", `tag ${state}`, STATES[state]),
    );
  }
}

function layer(): { field: Extension; set(view: EditorView, ranges: Range<Decoration>[]): void } {
  const replace = StateEffect.define<DecorationSet>();
  const field = StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update: (value, { effects, changes }) =>
      effects.find((effect) => effect.is(replace))?.value ?? value.map(changes),
    provide: (self) => EditorView.decorations.from(self),
  });
  return {
    field,
    set: (view, ranges) => view.dispatch({ effects: replace.of(Decoration.set(ranges, true)) }),
  };
}

const [labels, flashes] = [layer(), layer()];
export const marks: Extension = [labels.field, flashes.field];

function lineStarts(view: EditorView, { line, first_line, code }: Section): number[] {
  const last = code === "" ? line : first_line + code.split("\n").length - 1;
  return Array.from(
    { length: last - line + 1 },
    (_, index) => view.state.doc.line(line + index).from,
  );
}

export function showLabels(view: EditorView, all: Label[]): void {
  const ranges = all.flatMap((label) => {
    const { section, author = "new" } = label;
    const edge = Decoration.line({ class: `by-${author}` });
    const marker = view.state.doc.line(section.line);
    const heading = [
      Decoration.line({ class: "marker" }).range(marker.from),
      Decoration.widget({ widget: new Tags(label), side: 1 }).range(marker.to),
    ];
    return [
      ...lineStarts(view, section).map((start) => edge.range(start)),
      ...(section.name ? heading : []),
    ];
  });
  labels.set(view, ranges);
}

let flashTimer = 0;

export function flash(view: EditorView, sections: Section[], tone: "ran" | "refused"): void {
  const line = Decoration.line({ class: `flash ${tone}` });
  flashes.set(
    view,
    sections.flatMap((section) => lineStarts(view, section)).map((start) => line.range(start)),
  );
  clearTimeout(flashTimer);
  flashTimer = setTimeout(() => flashes.set(view, []), FLASH_MS);
}

export type Located = Problem & { block_line?: number };

export function showProblems(view: EditorView, sections: Section[], problems: Located[]): void {
  const { doc } = view.state;
  const diagnostics = problems.flatMap((problem): Diagnostic[] => {
    const section = sections.find(({ name }) => name === problem.block);
    if (!section) return [];
    const within = problem.block_line ?? problem.line;
    const line = doc.line(
      Math.min(doc.lines, within ? section.first_line + within - 1 : section.line),
    );
    const index = [...line.text].slice(0, (problem.column ?? 1) - 1).join("").length;
    const length = within
      ? (/^[\p{L}\p{N}_$]+/u.exec(line.text.slice(index))?.[0].length ?? 1)
      : line.length;
    const from = line.from + Math.max(0, Math.min(index, line.length - 1));
    const message = [problem.message, problem.hint].filter(Boolean).join(". ");
    return [
      {
        from,
        to: Math.min(line.to, from + length),
        severity: problem.kind === "suspect" ? "warning" : "error",
        message,
      },
    ];
  });
  view.dispatch(setDiagnostics(view.state, diagnostics));
}
