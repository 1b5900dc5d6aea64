// Keeps unsent text across a reload, and across a closed tab.

const NAME = "hydra-deck draft";
const VERSION = 1;

export interface Draft {
  text: string;
  base: Map<string, string>;
}

/** This tab's own draft, or else the last unsent one that any tab left. */
let saved = sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export function loadDraft(): Draft {
  const { text = "", base } = JSON.parse(saved ?? "{}");
  return { text, base: new Map(base) };
}

export function saveDraft({ text, base }: Draft, hasUnsent: boolean): void {
  const isOwn = localStorage.getItem(NAME) === saved;
  saved = JSON.stringify({ version: VERSION, text, base: [...base] });
  sessionStorage.setItem(NAME, saved);
  if (hasUnsent) localStorage.setItem(NAME, saved);
  else if (isOwn) localStorage.removeItem(NAME);
}
