// The saved sketches.
import type { Link } from "../../tab/link.ts";
import { button, fill, h } from "../dom.ts";
import { say, tell } from "../messages.ts";
import type { Panel } from "./drawer.ts";

const PAGE = 24;

interface Sketch {
  name: string;
  tags: string[];
  saved: string;
  thumbnail?: string;
}

export function library(link: Link): Panel {
  const search = h("input", {
    type: "search",
    placeholder: "Search names and tags",
    ariaLabel: "Search",
    oninput: () => show(),
  });
  const seconds = h("input", {
    type: "number",
    value: "4",
    min: "0.1",
    step: "any",
    ariaLabel: "Seconds to fade",
  });
  const name = h("input", {
    placeholder: "name #tag #tag",
    ariaLabel: "Name to save as",
    required: true,
  });
  const [list, offer] = [h("div", "cards"), h("div")];
  const pictures = new Map<string, Promise<string | null>>();
  let asked = 0;

  async function save(replace: boolean): Promise<void> {
    const [title = "", ...tags] = name.value.split(/\s+#/).map((word) => word.trim());
    const answer = await link.call("hydra_save", { name: title, tags, overwrite: replace });
    const exists = !answer.ok && answer.error === "exists";
    fill(offer, exists && button(`Replace ${title}`, () => save(true)));
    if (exists) return say("warning", answer.say);
    tell(answer, `Saved ${title}`);
    if (answer.ok) name.value = "";
    await show();
  }

  async function share(): Promise<void> {
    const answer = await link.call<{ url: string; warnings: string[] }>("hydra_share_url");
    if (!answer.ok) return tell(answer);
    const { url, warnings } = answer;
    const copied = "A link for the official editor is on the clipboard.";
    await navigator.clipboard.writeText(url).then(
      () => say(warnings.length > 0 ? "warning" : "good", copied, warnings.join(" ")),
      () => {
        say("warning", "The browser would not copy the link.", "It is under the Link button.");
        fill(offer, h("a", { href: url, target: "_blank" }, "Open it in the official editor"));
      },
    );
  }

  function card({ name, tags, saved, thumbnail }: Sketch): HTMLElement {
    const image = h("img", { alt: "" });
    const key = `${saved} ${name}`;
    if (thumbnail && !pictures.has(key))
      pictures.set(
        key,
        link.ask<string | null>({ type: "thumbnail", name }).catch(() => null),
      );
    void pictures.get(key)?.then((png) => png && (image.src = `data:image/png;base64,${png}`));
    const load = async (fade: number): Promise<void> =>
      tell(await link.call("hydra_load", { name, seconds: fade }), `Loaded ${name}`);
    const actions = h(
      "div",
      "actions",
      button("Cut", () => load(0)),
      button("Fade", () => load(seconds.valueAsNumber || 4)),
    );
    return h(
      "article",
      "card",
      image,
      actions,
      h("b", { title: name }, name),
      h("small", "", tags.map((tag) => `#${tag}`).join(" ")),
    );
  }

  async function show(offset = 0): Promise<void> {
    const turn = ++asked;
    const answer = await link.call<{ total: number; sketches: Sketch[] }>("hydra_sketches", {
      query: search.value,
      limit: PAGE,
      offset,
    });
    if (turn !== asked) return;
    if (!answer.ok) return tell(answer);
    const left = answer.total - offset - answer.sketches.length;
    const earlier = offset > 0 ? [...list.querySelectorAll("article")] : [];
    const empty =
      answer.total === 0 &&
      h("p", "empty", search.value ? "Nothing matches." : "Nothing is saved yet.");
    fill(
      list,
      ...earlier,
      ...answer.sketches.map(card),
      empty,
      left > 0 && button(`${left} more`, () => show(offset + PAGE)),
    );
  }

  const onsubmit = (event: Event): void => {
    event.preventDefault();
    void save(false);
  };
  const element = h(
    "div",
    "",
    h(
      "form",
      { className: "row", onsubmit },
      name,
      h("button", "", "Save"),
      button("Link", share, "Copy a link that opens in the official editor"),
    ),
    offer,
    h("div", "row", search, h("label", "", "fade", seconds, "s")),
    list,
  );
  link.on("activity", ([latest]) => latest?.tool === "hydra_save" && element.isConnected && show());
  return { title: "Library", element, show };
}
