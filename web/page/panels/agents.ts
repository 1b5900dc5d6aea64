// What agents just did, and how to connect one.
import type { Link } from "../../tab/link.ts";
import type { Activity } from "../../tab/protocol.ts";
import { clockTime, fill, h } from "../dom.ts";
import type { Panel } from "./drawer.ts";

export function howToConnect(link: Link): HTMLElement {
  const command = link.welcome?.command ?? "hydra-deck";
  return h(
    "div",
    "how",
    h("p", "", "To let an agent play with you, run this and restart its client:"),
    h("code", "", `${command} connect claude-code`),
    h("p", "quiet", "Or codex, cursor, vscode, gemini, zed, claude-desktop and more."),
  );
}

export function describe({ tool, subject }: Activity): string {
  return [tool.replace(/^hydra_/, ""), subject].filter(Boolean).join(" ");
}

export function agents(link: Link): Panel {
  const element = h("div");
  const row = (call: Activity): HTMLElement =>
    h(
      "li",
      call.error ? "refused" : "",
      h("time", "", clockTime(call.time)),
      h("span", "tag agent", call.client ?? "agent"),
      h("span", "what", describe(call), call.say && h("small", "", call.say)),
    );
  const show = (): void => {
    const calls = link.latest.activity ?? [];
    fill(element, calls.length > 0 ? h("ol", "log", ...calls.map(row)) : howToConnect(link));
  };
  link.on("activity", () => element.isConnected && show());
  return { title: "Agents", element, show };
}
