// Keeps unsent text across a reload, and across a closed tab.

const NAME = "hydra-deck draft";
const VERSION = 1;

export interface Draft {
  text: string;
  base: Map<string, string>;
}

interface Stored {
  version: number;
  /** Each tab has its own place in localStorage, and holds a lock of that name while it lives. */
  key: string;
  time: number;
  text: string;
  base: [string, string][];
}

let key: string | undefined;

function read(storage: Storage, name: string): Stored | undefined {
  return JSON.parse(storage.getItem(name) ?? "null") ?? undefined;
}

async function lastLeftBehind(): Promise<Stored | undefined> {
  const { held = [] } = await navigator.locks.query();
  return Object.keys(localStorage)
    .filter((name) => name.startsWith(`${NAME} `) && !held.some((lock) => lock.name === name))
    .flatMap((name) => read(localStorage, name) ?? [])
    .sort((a, b) => b.time - a.time)[0];
}

/** This tab's own draft, or else the last unsent one that a closed tab left. */
export async function loadDraft(): Promise<Draft> {
  const stored = read(sessionStorage, NAME) ?? (await lastLeftBehind());
  key = stored?.key ?? `${NAME} ${crypto.randomUUID()}`;
  void navigator.locks.request(key, { mode: "shared" }, () => new Promise(() => {}));
  return { text: stored?.text ?? "", base: new Map(stored?.base) };
}

export function saveDraft({ text, base }: Draft, hasUnsent: boolean): void {
  if (!key) return;
  const stored: Stored = { version: VERSION, key, time: Date.now(), text, base: [...base] };
  const saved = JSON.stringify(stored);
  sessionStorage.setItem(NAME, saved);
  if (hasUnsent) localStorage.setItem(key, saved);
  else localStorage.removeItem(key);
}
