// Finds the editor in someone else's page.
import type { Edit, TextEditor } from "../tab/sections.ts";

interface CodeMirror5 {
  getValue(): string;
  posFromIndex(index: number): unknown;
  replaceRange(text: string, from: unknown, to: unknown): void;
  operation(work: () => void): void;
}

interface CodeMirror6 {
  state: { doc: { toString(): string } };
  dispatch(transaction: { changes: Edit[] }): void;
}

export function findEditor(): TextEditor | undefined {
  const five = (document.querySelector(".CodeMirror") as { CodeMirror?: CodeMirror5 } | null)
    ?.CodeMirror;
  if (five) {
    const replace = ({ from, to, insert }: Edit): void =>
      five.replaceRange(insert, five.posFromIndex(from), five.posFromIndex(to));
    return {
      text: () => five.getValue(),
      edit: (edits) => five.operation(() => edits.toReversed().forEach(replace)),
    };
  }
  // CodeMirror 6 has no public way from its element to its view, and has renamed the private one.
  type Node = { view?: CodeMirror6; rootView?: Node; root?: Node };
  const content = document.querySelector(".cm-content") as { cmView?: Node; cmTile?: Node } | null;
  const node = content?.cmTile ?? content?.cmView;
  const six = node?.view ?? node?.root?.view ?? node?.rootView?.view;
  return (
    six && { text: () => six.state.doc.toString(), edit: (changes) => six.dispatch({ changes }) }
  );
}
