// The keys, and what a first visit needs.
import type { Link } from "../../tab/link.ts";
import { fill, h } from "../dom.ts";
import { howToConnect } from "./agents.ts";
import type { Panel } from "./drawer.ts";

const KEYS = [
  ["Ctrl-Enter", "Run this block. An empty one is dropped"],
  ["Alt-Enter", "Run this paragraph, as a block of its own"],
  ["Shift-Ctrl-Enter", "Make the whole text the piece"],
  ["Alt-drag", "Change a number; finer with Shift"],
  ["Ctrl-/", "Comment lines out, or in"],
  ["Shift-Ctrl-R", "Pull in what changed under your edits"],
  ["Shift-Ctrl-H", "Hide or show all but the picture"],
];

export function help(link: Link): Panel {
  const element = h("div");
  const show = (): void =>
    fill(
      element,
      h("h2", "", "Play"),
      h("p", "", "Change the code and run it. Code that fails never reaches the picture."),
      h(
        "dl",
        "",
        ...KEYS.flatMap(([key, action]) => [h("dt", "", h("kbd", "", key)), h("dd", "", action)]),
      ),
      h("h2", "", "Add an agent"),
      howToConnect(link),
      h("h2", "", "Project"),
      h(
        "p",
        "",
        h("a", { href: "/out", target: "_blank" }, "Open the clean output"),
        ", move it to the projector, and double-click it.",
      ),
    );
  return { title: "Help", element, show };
}
