// Every accepted change, and the way back to it.
import type { Link } from "../../tab/link.ts";
import { authorTag, button, clockTime, fill, h } from "../dom.ts";
import { tell } from "../messages.ts";
import type { Panel } from "./drawer.ts";

const PAGE = 50;

export interface Change {
  id: number;
  time: string;
  author: string;
  tool: string;
  note?: string;
  wrote?: string[];
  dropped?: string[];
}

function summary({ tool, note, wrote = [], dropped = [] }: Change): string {
  const parts = [wrote.join(", "), dropped.length > 0 && `dropped ${dropped.join(", ")}`];
  return note ?? (tool === "hydra_hush" ? "hush" : parts.filter(Boolean).join("; "));
}

export function history(link: Link): Panel {
  const list = h("ol", "log");
  const undo = async (to?: number): Promise<void> =>
    tell(await link.call("hydra_undo", { to }), to ? `Back at change ${to}` : "Undone");

  function row(change: Change, last: number): HTMLElement {
    const restore =
      change.id === last ? h("small", "", "now") : button("Restore", () => undo(change.id));
    return h(
      "li",
      "",
      h("time", "", clockTime(change.time)),
      authorTag(change.author),
      h("span", "what", summary(change)),
      restore,
    );
  }

  async function show(before?: number): Promise<void> {
    const answer = await link.call<{ last: number; changes: Change[] }>("hydra_history", {
      limit: PAGE,
      before,
    });
    if (!answer.ok) return tell(answer);
    const oldest = answer.changes.at(-1)?.id ?? 1;
    const earlier = before ? [...list.querySelectorAll("li")] : [];
    fill(
      list,
      ...earlier,
      ...answer.changes.map((change) => row(change, answer.last)),
      oldest > 1 && button("Earlier", () => show(oldest)),
    );
  }

  const element = h(
    "div",
    "",
    h(
      "div",
      "row",
      button("Undo the last change", () => undo()),
    ),
    list,
  );
  link.on("piece", () => element.isConnected && show());
  return { title: "History", element, show };
}
