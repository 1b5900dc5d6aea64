// The facts on the status line.
import type { Link } from "../tab/link.ts";
import type { Screen } from "../tab/screen.ts";
import { fill, h } from "./dom.ts";

export function statusFacts(link: Link, screen: Screen): HTMLElement {
  const element = h("div", "facts");
  const show = (): void => {
    const { fps, size, speed = 1, bpm } = screen.status;
    const { role, tabs = 1 } = link.latest.role ?? {};
    const round = (value: unknown): number => Math.round(Number(value) * 100) / 100;
    fill(
      element,
      link.welcome
        ? h("span", "link up", role ?? "connected")
        : h("span", "link down", "no deck, reconnecting"),
      size && h("span", "", `${round(fps)} fps`),
      size && h("span", "", `${round(size.width)}×${round(size.height)}`),
      size && h("span", "", `${round(bpm)} bpm`),
      speed !== 1 && h("span", "", `speed ${round(speed)}`),
      tabs > 1 && h("span", "", `${tabs} tabs`),
    );
  };
  for (const event of ["role", "closed"] as const) link.on(event, show);
  setInterval(show, 500);
  return element;
}
