// The show's state and the watchdog's alerts. Only the performer page has them, never /out.
import type { Link } from "../tab/link.ts";
import { button, fill, h } from "./dom.ts";
import { tell } from "./messages.ts";

export function banner(link: Link): HTMLElement {
  const element = h("div", { className: "banner operator", role: "alert" });
  const dismiss = async (): Promise<void> =>
    tell(await link.call("show_operate", { dismiss: true }));
  link.on("show", ({ alerts }) =>
    fill(
      element,
      ...alerts.map(({ code, say }) =>
        h("span", "", h("b", "", code.replaceAll("_", " ")), ` ${say}`),
      ),
      alerts.length > 0 && button("Dismiss", dismiss, "Silence these until they have cleared"),
    ),
  );
  link.on("closed", () =>
    fill(element, h("span", "", h("b", "", "deck gone"), " This tab plays on.")),
  );
  return element;
}

export function showLight(link: Link): HTMLElement {
  const element = h("span", { className: "tag on-air", hidden: true }, "show");
  link.on("show", ({ on, allow }) => {
    element.hidden = !on;
    element.title = `Agents may change ${allow.length > 0 ? allow.join(", ") : "nothing"}`;
  });
  return element;
}
