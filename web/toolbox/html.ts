// The reading half of the DOM, on the child's HTML parser.

import { host, textOf } from "./host.ts";

const read = <T>(operation: string, element: number, text: unknown = ""): T =>
  JSON.parse(host.html(operation, element, textOf(text)));

class Element {
  readonly #number: number;

  constructor(number: number) {
    this.#number = number;
  }

  #find(operation: string, selector?: string): Element[] {
    return read<number[]>(operation, this.#number, selector).map((number) => new Element(number));
  }

  querySelectorAll(selector: string): Element[] {
    return this.#find("all", selector);
  }

  querySelector(selector: string): Element | null {
    return this.#find("first", selector)[0] ?? null;
  }

  getAttribute(name: string): string | null {
    return read("attribute", this.#number, name);
  }

  remove(): void {
    read("remove", this.#number);
  }

  get children(): Element[] {
    return this.#find("children");
  }

  get parentElement(): Element | null {
    return this.#find("parent")[0] ?? null;
  }

  get nextElementSibling(): Element | null {
    return this.#find("next")[0] ?? null;
  }

  get previousElementSibling(): Element | null {
    return this.#find("previous")[0] ?? null;
  }

  get id(): string {
    return this.getAttribute("id") ?? "";
  }

  get tagName(): string {
    return read<string>("tag", this.#number).toUpperCase();
  }

  get textContent(): string {
    return read("text", this.#number);
  }

  get innerHTML(): string {
    return read("inner", this.#number);
  }

  get outerHTML(): string {
    return read("outer", this.#number);
  }
}

class Document extends Element {
  get title(): string {
    return this.querySelector("title")?.textContent.trim() ?? "";
  }

  get body(): Element | null {
    return this.querySelector("body");
  }
}

export const parseHtml = (text: unknown): Document =>
  new Document(read<[number]>("parse", 0, text)[0]);

export class DOMParser {
  parseFromString(text: unknown): Document {
    return parseHtml(text);
  }
}
