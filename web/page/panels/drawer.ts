// The panel at the side, and the buttons that choose it.
import { button, fill, h } from "../dom.ts";

export interface Panel {
  title: string;
  element: HTMLElement;
  /** Brings it up to date. */
  show(): unknown;
}

export class Drawer {
  readonly element = h("aside", { hidden: true });
  readonly buttons: HTMLElement;
  private current?: Panel;

  constructor(
    panels: Panel[],
    private readonly onClose: () => void,
  ) {
    this.buttons = h(
      "nav",
      "",
      ...panels.map((panel) =>
        button(panel.title, () => this.open(panel === this.current ? undefined : panel)),
      ),
    );
    for (const part of [this.element, this.buttons])
      part.addEventListener("keydown", ({ key }) => key === "Escape" && this.open(undefined));
  }

  /** Nobody asked for this, so the keys stay where they are. */
  refresh(): void {
    const focused = document.activeElement as HTMLElement | null;
    this.current?.show();
    focused?.focus();
  }

  open(panel: Panel | undefined): void {
    this.current = panel;
    this.element.hidden = !panel;
    this.element.ariaLabel = panel?.title ?? null;
    for (const each of this.buttons.children)
      each.ariaPressed = String(each.textContent === panel?.title);
    fill(this.element, panel?.element);
    if (panel) panel.show();
    else this.onClose();
  }
}
