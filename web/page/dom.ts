// Builds elements. Strings become text, never markup.

type Child = Node | string | false | null | undefined;

export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: string | Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

export function fill(element: HTMLElement, ...children: Child[]): void {
  element.replaceChildren(...children.filter((child): child is Node | string => Boolean(child)));
}

export function button(label: string, onclick: () => unknown, title = ""): HTMLButtonElement {
  return h("button", { type: "button", onclick, title }, label);
}

export function clockTime(time: number | string): string {
  return new Date(time).toLocaleTimeString([], { hour12: false });
}

export function authorTag(author: string): HTMLElement {
  return h("span", `tag ${author}`, author === "human" ? "you" : author);
}
