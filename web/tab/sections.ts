// Keeps an editor's text in step with the piece, and never types over what a person has not sent.
import type { Link } from "./link.ts";
import type { Span } from "./protocol.ts";

export interface Edit {
  from: number;
  to: number;
  insert: string;
}

export interface Section extends Span {
  /** From the start of its marker to the start of the next. */
  from: number;
  to: number;
  codeFrom: number;
}

export interface TextEditor {
  text(): string;
  /** The edits do not overlap, and count from the text as it is. */
  edit(edits: Edit[]): void;
}

interface Block {
  name: string;
  code: string;
}

export function place(text: string, spans: Span[]): Section[] {
  const starts = [0, ...[...text.matchAll(/\n/g)].map((match) => match.index + 1)];
  const start = (line = Infinity): number => starts[line - 1] ?? text.length;
  return spans.map((span, index) => ({
    ...span,
    from: start(span.line),
    to: start(spans[index + 1]?.line),
    codeFrom: start(span.first_line),
  }));
}

/** Only what differs is replaced, so that the cursor stays where it is. */
function rewrite(text: string, section: Section, code: string): Edit {
  const { from, to, codeFrom, name, code: old } = section;
  if (old === "")
    return { from, to, insert: `// @block ${name}\n${code}\n${to < text.length ? "\n" : ""}` };
  const most = Math.min(old.length, code.length);
  let [head, tail] = [0, 0];
  while (head < most && old[head] === code[head]) head++;
  while (tail < most - head && old.at(-1 - tail) === code.at(-1 - tail)) tail++;
  return {
    from: codeFrom + head,
    to: codeFrom + old.length - tail,
    insert: code.slice(head, code.length - tail),
  };
}

/**
 * The edits that bring `blocks` into the text. `base` holds each block as the text last had it from
 * the deck, and is brought up to date. A section that differs from it is the person's, unless `yields`.
 */
export function merge(
  text: string,
  sections: Section[],
  blocks: Block[],
  base: Map<string, string>,
  yields: (name: string) => boolean,
): Edit[] {
  const edits: Edit[] = [];
  const added: string[] = [];
  const firsts = new Map(sections.toReversed().map((section) => [section.name, section]));
  const isOurs = ({ name, code }: Block): boolean => code === base.get(name) || yields(name);

  for (const { name, code } of blocks) {
    const section = firsts.get(name);
    firsts.delete(name);
    if (!section) {
      // The person has deleted its text, and has not yet dropped it.
      if (code === base.get(name) && !yields(name)) continue;
      added.push(`// @block ${name}\n${code}\n`);
    } else if (section.code !== code) {
      if (!isOurs(section)) continue;
      edits.push(rewrite(text, section, code));
    }
    base.set(name, code);
  }
  for (const section of firsts.values()) {
    if (isOurs(section)) edits.push({ from: section.from, to: section.to, insert: "" });
  }
  const names = new Set(blocks.map(({ name }) => name));
  for (const name of base.keys()) if (!names.has(name)) base.delete(name);

  edits.sort((a, b) => a.from - b.from);
  if (added.length > 0) {
    const rest = edits.reduceRight(
      (it, edit) => it.slice(0, edit.from) + edit.insert + it.slice(edit.to),
      text,
    );
    const gap = rest === "" || rest.endsWith("\n\n") ? "" : rest.endsWith("\n") ? "\n" : "\n\n";
    edits.push({ from: text.length, to: text.length, insert: gap + added.join("\n") });
  }
  return edits;
}

export class Sections {
  /** What is on its way to the deck, which will come back as the piece. */
  readonly sent = new Map<string, string>();
  /** The last change that the text has followed. */
  change = 0;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly link: Link,
    private readonly editor: TextEditor,
    readonly base = new Map<string, string>(),
  ) {}

  /** Calls `use`, after all earlier ones, at a moment when the sections are those of the text. */
  with<Result>(use: (sections: Section[], text: string) => Result): Promise<Result> {
    const attempt = async (): Promise<Result> => {
      const text = this.editor.text();
      const spans = await this.link.outline(text);
      return this.editor.text() === text ? use(place(text, spans), text) : attempt();
    };
    const result = this.queue.then(attempt);
    this.queue = result.catch(() => {});
    return result;
  }

  /** Brings the latest piece into the text. */
  follow(yields: (name: string) => boolean = () => false): Promise<void> {
    return this.with((sections, text) => {
      const blocks = this.link.latest.piece?.blocks ?? [];
      this.change = this.link.latest.piece?.change ?? 0;
      for (const { name, code } of blocks) {
        if (this.sent.get(name) === code && this.sent.delete(name)) this.base.set(name, code);
      }
      this.editor.edit(merge(text, sections, blocks, this.base, yields));
    });
  }

  isUnsent({ name, code }: Block): boolean {
    return code !== this.base.get(name);
  }
}
