// `URL` and `URLSearchParams`, on the child's parser.

import { host, textOf } from "./host.ts";

type Pair = [string, string];
export type Pairs = Iterable<readonly [unknown, unknown]> | Record<string, unknown>;

const PARTS = "protocol username password host hostname port pathname search hash".split(" ");

/** Names with values, in order. The base of `URLSearchParams` and `Headers`. */
export class PairList {
  #pairs: Pair[];
  readonly #onChange?: () => void;

  constructor(given: Pairs, onChange?: () => void) {
    const pairs = Symbol.iterator in given ? [...given] : Object.entries(given);
    this.#pairs = pairs.map(([name, value]) => [this.keyOf(name), textOf(value)]);
    this.#onChange = onChange;
  }

  protected keyOf(name: unknown): string {
    return textOf(name);
  }

  get size(): number {
    return this.#pairs.length;
  }

  getAll(name: string): string[] {
    return this.#pairs.filter(([own]) => own === this.keyOf(name)).map(([, value]) => value);
  }

  get(name: string): string | null {
    return this.getAll(name)[0] ?? null;
  }

  has(name: string): boolean {
    return this.get(name) !== null;
  }

  append(name: string, value: unknown): void {
    this.#pairs.push([this.keyOf(name), textOf(value)]);
    this.#onChange?.();
  }

  set(name: string, value: unknown): void {
    const key = this.keyOf(name);
    const first = this.#pairs.find(([own]) => own === key);
    if (!first) return this.append(name, value);
    first[1] = textOf(value);
    this.#pairs = this.#pairs.filter((pair) => pair === first || pair[0] !== key);
    this.#onChange?.();
  }

  delete(name: string): void {
    this.#pairs = this.#pairs.filter(([own]) => own !== this.keyOf(name));
    this.#onChange?.();
  }

  forEach(visit: (value: string, name: string) => void): void {
    for (const [name, value] of this) visit(value, name);
  }

  keys(): IterableIterator<string> {
    return this.#pairs.map(([name]) => name).values();
  }

  values(): IterableIterator<string> {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries(): IterableIterator<Pair> {
    return this.#pairs.map((pair): Pair => [...pair]).values();
  }

  [Symbol.iterator](): IterableIterator<Pair> {
    return this.entries();
  }
}

export class URLSearchParams extends PairList {
  constructor(given: Pairs | string = "", onChange?: () => void) {
    const parsed = (query: string): Pair[] => JSON.parse(host.parseQuery(textOf(query)));
    super(typeof given === "string" ? parsed(given.replace(/^\?/, "")) : given, onChange);
  }

  override toString(): string {
    return [...this].map((pair) => pair.map((it) => host.encodeQuery(it)).join("=")).join("&");
  }
}

export class URL {
  #parts!: Record<string, string> & { href: string; origin: string };
  #query?: URLSearchParams;

  static {
    for (const part of PARTS) {
      Object.defineProperty(this.prototype, part, {
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#change(this.href, part, value);
          if (part === "search") this.#query = undefined;
        },
      });
    }
  }

  constructor(address: unknown, base?: unknown) {
    if (base === undefined) this.href = address;
    else this.#change(base, "href", address);
  }

  static canParse(address: unknown, base?: unknown): boolean {
    try {
      return Boolean(new URL(address, base));
    } catch {
      return false;
    }
  }

  #change(address: unknown, part: string, value: unknown): void {
    this.#parts = JSON.parse(host.url(textOf(address), part, textOf(value)));
  }

  get href(): string {
    return this.#parts.href;
  }

  set href(address: unknown) {
    this.#change(address, "", "");
    this.#query = undefined;
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    const update = (): void => this.#change(this.href, "search", this.#query);
    return (this.#query ??= new URLSearchParams(this.#parts.search, update));
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }
}
