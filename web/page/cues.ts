// Changes that wait for the operator, each with its preview.
import type { Link } from "../tab/link.ts";
import type { Cue } from "../tab/protocol.ts";
import { button, fill, h } from "./dom.ts";
import { tell } from "./messages.ts";

class Card {
  readonly element: HTMLElement;
  private readonly image = h("img", { alt: "" });
  private readonly trouble = h("small", "error");

  constructor(
    private readonly link: Link,
    private readonly cue: Cue,
  ) {
    const act = (action: string, at?: string) => async (): Promise<void> =>
      tell(await link.call("hydra_cue", { action, id: cue.id, at }));
    const who = h("span", `tag ${cue.author}`, cue.client ?? cue.author);
    this.element = h(
      "div",
      { className: "cue", title: cue.code ?? "" },
      this.image,
      h("div", "", who, " ", h("b", "", cue.summary), this.trouble),
      h(
        "div",
        "row",
        button("Take", act("take")),
        button("On the bar", act("take", "bar")),
        button("Drop", act("drop")),
      ),
    );
  }

  async preview(): Promise<void> {
    const answer = await this.link.call<{ pictures: string[] }>("hydra_cue", {
      action: "preview",
      id: this.cue.id,
    });
    this.trouble.textContent = answer.ok ? "" : answer.say;
    if (answer.ok) this.image.src = `data:image/png;base64,${answer.pictures[0]}`;
  }
}

export function cues(link: Link): HTMLElement {
  const element = h("section", { className: "cues", ariaLabel: "Cues" });
  let cards = new Map<number, Card>();
  const stale = new Set<Card>();
  let isPreviewing = false;

  /** One at a time, since previews take time from the picture. */
  async function refresh(more: Iterable<Card>): Promise<void> {
    for (const card of more) stale.add(card);
    if (isPreviewing) return;
    isPreviewing = true;
    for (const card of stale) {
      stale.delete(card);
      if (card.element.isConnected) await card.preview();
    }
    isPreviewing = false;
  }

  link.on("cues", (waiting) => {
    const known = new Set(cards.values());
    cards = new Map(waiting.map((cue) => [cue.id, cards.get(cue.id) ?? new Card(link, cue)]));
    fill(element, ...[...cards.values()].map((card) => card.element));
    void refresh([...cards.values()].filter((card) => !known.has(card)));
  });
  // A cue lands on whatever is playing by then.
  link.on("piece", () => refresh(cards.values()));
  return element;
}
