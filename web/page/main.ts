// The performer page.
import "./style/page.css";
import "./style/editor.css";
import "./style/panels.css";
import "./style/show.css";
import "./style/chat.css";
import { runScopeHandlers } from "@codemirror/view";
import { banner, showLight } from "./banner.ts";
import { connect, isOn } from "./connect.ts";
import { cues } from "./cues.ts";
import { button, fill, h } from "./dom.ts";
import { Editor } from "./editor/editor.ts";
import { knobs } from "./knobs.ts";
import { messageLine, say, tell } from "./messages.ts";
import { agents, describe } from "./panels/agents.ts";
import { chat } from "./panels/chat/panel.ts";
import { Drawer } from "./panels/drawer.ts";
import { help } from "./panels/help.ts";
import { history } from "./panels/history.ts";
import { library } from "./panels/library.ts";
import { rig } from "./panels/rig.ts";
import { show } from "./panels/show.ts";
import { statusFacts } from "./status.ts";

const VISITED = "hydra-deck visited";
const NEWS_MS = 5000;

const { link, screen } = connect("performer");
const editor = new Editor(link);
const helpPanel = help(link);
const drawer = new Drawer(
  [chat(link), library(link), history(link), agents(link), rig(link), show(link), helpPanel],
  () => editor.view.focus(),
);
const hush = button(
  "Hush",
  async () => tell(await link.call("hydra_hush"), "Hushed. History brings it back"),
  "Blank the picture at once",
);
const [watching, ticker] = [h("div", "watching"), h("div", "ticker")];
hush.className = "hush";

const desk = h(
  "div",
  "desk",
  banner(link),
  h("main", "", editor.view.dom, editor.orphans, messageLine),
  h("div", "side operator", drawer.element, cues(link), knobs(link)),
  h(
    "footer",
    "",
    showLight(link),
    statusFacts(link, screen),
    ticker,
    watching,
    h("div", "operator row", drawer.buttons, hush),
  ),
);
document.body.append(desk);

link.on("welcome", ({ key, command }) => {
  desk.classList.toggle("locked", !key);
  fill(watching, !key && "Watching. To play, run ", !key && h("code", "", `${command} open`));
  if (!key) return;
  // It may have been opened while the deck was away.
  drawer.refresh();
  if (!localStorage.getItem(VISITED)) drawer.open(helpPanel);
  localStorage.setItem(VISITED, "yes");
  if (document.activeElement === document.body) editor.view.focus();
});

let hasAskedForSound = false;
link.on("role", async ({ role }) => {
  if (!isOn("audio") || role !== "primary" || hasAskedForSound || !link.welcome?.key) return;
  hasAskedForSound = true;
  tell(await link.call("hydra_audio", { tab: true }));
});

link.on("activity", ([latest]) => {
  if (!latest || Date.now() - latest.time > NEWS_MS) return;
  fill(
    ticker,
    h(
      "span",
      "",
      h("b", "", latest.client ?? "agent"),
      ` ${describe(latest)}`,
      latest.error && " (refused)",
    ),
  );
});
link.on(
  "incident",
  (incident) => Date.now() - Date.parse(incident.time) < NEWS_MS && say("warning", incident.say),
);
screen.onProblems = ([first]) => first && say("warning", `${first.block}: ${first.message}`);

/** A click on a slider or a button takes the focus, and the keys that run code must go on working. */
function isBesideEditor(target: EventTarget | null): boolean {
  const isTyping = (target as Element).matches(
    ".cm-content, textarea, select, input:not([type=range])",
  );
  return !desk.hidden && !isTyping;
}

addEventListener(
  "keydown",
  (event) => {
    const key = event.shiftKey && (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
    if (key === "h") {
      desk.hidden = !desk.hidden;
      if (desk.hidden) editor.view.contentDOM.blur();
      else editor.view.focus();
    } else if (key === "r") {
      void editor.pull().catch(() => say("error", "The deck is not connected."));
    } else if (event.key === "Enter" && isBesideEditor(event.target)) {
      if (!runScopeHandlers(editor.view, event, "run")) return;
    } else {
      return;
    }
    event.preventDefault();
  },
  true,
);
