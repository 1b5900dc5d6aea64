// Alt-drag a number to change it.
import { syntaxTree } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { EditorView } from "@codemirror/view";

const PIXELS_PER_STEP = 4;

/** `begin` gets the number's place, and returns what to call after each move. */
export function numberDragging(begin: (position: number) => () => void): Extension {
  return EditorView.domEventHandlers({
    mousedown(down, view) {
      const position = down.altKey && !view.state.readOnly ? view.posAtCoords(down) : null;
      const tree = syntaxTree(view.state);
      const node =
        position === null
          ? undefined
          : ([1, -1] as const)
              .map((side) => tree.resolveInner(position, side))
              .find((it) => it.name === "Number");
      if (!node) return false;
      const isNegative =
        node.parent?.name === "UnaryExpression" &&
        view.state.sliceDoc(node.from - 1, node.from) === "-";
      const from = node.from - Number(isNegative);
      const text = view.state.sliceDoc(from, node.to);
      if (!/^-?[\d.]+$/.test(text)) return false;
      // The last digit is the step, and Shift adds one more.
      const decimals = Math.min(12, (text.split(".")[1]?.length ?? 0) + Number(down.shiftKey));
      const moved = begin(from);
      // The selection holds the place, since it follows the edits that agents make meanwhile.
      view.dispatch({ selection: { anchor: from, head: node.to } });
      view.focus();

      const move = (event: MouseEvent): void => {
        const steps = Math.round((event.clientX - down.clientX) / PIXELS_PER_STEP);
        const { from, to } = view.state.selection.main;
        const digits = (Number(text) + steps * 10 ** -decimals).toFixed(decimals);
        // Two minus signs would be a decrement.
        const insert =
          digits.startsWith("-") && view.state.sliceDoc(from - 1, from) === "-"
            ? `(${digits})`
            : digits;
        if (insert === view.state.sliceDoc(from, to)) return;
        view.dispatch({
          changes: { from, to, insert },
          selection: { anchor: from, head: from + insert.length },
          userEvent: "input.type",
        });
        moved();
      };
      addEventListener("mousemove", move);
      addEventListener("mouseup", () => removeEventListener("mousemove", move), { once: true });
      return true;
    },
  });
}
