// Connects one of the deck's own pages, as its address asks.
import { Link, webSocket } from "../tab/link.ts";
import type { Size } from "../tab/protocol.ts";
import { Screen } from "../tab/screen.ts";

const KEY = "hydra-deck key";
const RELOADED = "hydra-deck reloaded";
const MAX_SIDE = 8192;

export const parameters = new URLSearchParams(location.search);

export function isOn(name: string): boolean {
  return parameters.has(name) && !/^(0|false|off)$/i.test(parameters.get(name) ?? "");
}

/** With one side given, the other follows from 16:9. */
function askedSize(): Size | undefined {
  const [w = 0, h = 0] = ["w", "h"].map((name) => Math.max(0, Number(parameters.get(name)) || 0));
  const side = (length: number): number => Math.min(MAX_SIDE, Math.max(1, Math.round(length)));
  return w || h ? { width: side(w || (h * 16) / 9), height: side(h || (w * 9) / 16) } : undefined;
}

export function connect(page: "performer" | "output"): { link: Link; screen: Screen } {
  const [wantsKey, usualRole] = page === "performer" ? [true] : [false, "mirror" as const];
  const role =
    (["primary", "mirror"] as const).find((it) => it === parameters.get("role")?.toLowerCase()) ??
    usualRole;
  const ticket = /ticket=(\w+)/.exec(location.hash)?.[1];
  if (ticket) history.replaceState(null, "", location.pathname + location.search);
  const key = (): string | undefined => (wantsKey && localStorage.getItem(KEY)) || undefined;
  const link = new Link(webSocket(`ws://${location.host}/ws`), () => ({
    adapter: "deck",
    role,
    ticket,
    key: key(),
  }));

  link.on("welcome", (welcome) => {
    if (welcome.key) localStorage.setItem(KEY, welcome.key);
    // Once, so that a cache which keeps the old page cannot cause a loop.
    if (welcome.outdated && !sessionStorage.getItem(RELOADED)) location.reload();
    sessionStorage.setItem(RELOADED, welcome.outdated ? "yes" : "");
  });
  if (wantsKey) {
    addEventListener("hashchange", () => location.hash.includes("ticket=") && location.reload());
    addEventListener(
      "storage",
      (event) => event.key === KEY && !link.welcome?.key && location.reload(),
    );
  }
  return { link, screen: new Screen(link, { size: askedSize(), fills: page === "performer" }) };
}
