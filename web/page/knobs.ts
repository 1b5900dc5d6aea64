// A slider for each knob in the piece.
import type { Link } from "../tab/link.ts";
import type { Knob } from "../tab/protocol.ts";
import { button, fill, h } from "./dom.ts";
import { tell } from "./messages.ts";

class Slider {
  readonly element: HTMLElement;
  private readonly range = h("input", { type: "range", step: "any" });
  private readonly reading = h("output");
  private readonly learn: HTMLButtonElement;
  private isSending = false;

  constructor(
    private readonly link: Link,
    private readonly name: string,
  ) {
    const toggle = async (): Promise<void> =>
      tell(await link.call("hydra_knob", { name, learn: this.learn.ariaPressed !== "true" }));
    this.learn = button("midi", toggle, "Press, then move a controller");
    this.range.ariaLabel = name;
    this.range.oninput = () => this.send();
    this.element = h(
      "div",
      "knob",
      h("b", { title: name }, name),
      this.range,
      this.reading,
      this.learn,
    );
  }

  /** One call at a time, always with the latest value. */
  private async send(): Promise<void> {
    if (this.isSending) return;
    this.isSending = true;
    for (let value = NaN; value !== this.range.valueAsNumber;) {
      value = this.range.valueAsNumber;
      tell(await this.link.call("hydra_knob", { name: this.name, value }));
    }
    this.isSending = false;
  }

  show({ value, min, max, learning, controller }: Knob): void {
    Object.assign(this.range, { min, max });
    if (!this.isSending) this.range.valueAsNumber = value;
    this.reading.value = value.toFixed(max - min >= 50 ? 1 : 2);
    this.learn.ariaPressed = String(Boolean(learning));
    this.learn.classList.toggle("bound", Boolean(controller));
  }
}

export function knobs(link: Link): HTMLElement {
  const element = h("section", { className: "knobs", ariaLabel: "Knobs" });
  let sliders = new Map<string, Slider>();
  link.on("knobs", (all) => {
    const names = all.map(({ name }) => name);
    if (names.join("\n") !== [...sliders.keys()].join("\n")) {
      sliders = new Map(names.map((name) => [name, sliders.get(name) ?? new Slider(link, name)]));
      fill(element, ...[...sliders.values()].map((slider) => slider.element));
    }
    for (const knob of all) sliders.get(knob.name)?.show(knob);
  });
  return element;
}
