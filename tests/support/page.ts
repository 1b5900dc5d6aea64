// The deck's own pages, in real Chromium.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { BrowserContext, Frame, Page } from "playwright-core";
import { launchChromium } from "./browser.ts";
import { Deck, until } from "./deck.ts";
import { blocks, RED, write } from "./hydra.ts";

/** A browser profile that lasts as long as the test. */
export async function newProfile(test?: TestContext, args: string[] = []): Promise<BrowserContext> {
  const browser = await launchChromium({}, args);
  test?.after(() => browser.close());
  return browser.newContext({ viewport: { width: 800, height: 500 } });
}

export interface Opening {
  /** Such as `/out?hud=1`. */
  path?: string;
  /** Come with a ticket for the operator's key. */
  unlock?: boolean;
}

/** Returns once the deck counts the tab as visible. */
export async function openPage(
  profile: BrowserContext,
  deck: Deck,
  { path = "/", unlock = false }: Opening = {},
): Promise<Page> {
  const ticket = unlock ? new URL((await deck.cli(["open", "--print"])).stdout).hash : "";
  const known = new Set((await tabs(deck)).map(({ id }) => id));
  const page = await profile.newPage();
  await page.goto(deck.url + path + ticket);
  await until(async () => (await tabs(deck)).some(({ id, visible }) => visible && !known.has(id)));
  return page;
}

/** Playwright keeps its own pages visible, so this one is opened beside it. */
export async function hideablePage(test: TestContext, deck: Deck) {
  const browser = await (await newProfile(test)).browser()!.newBrowserCDPSession();
  const front = await browser.send("Target.createTarget", { url: "about:blank" });
  const page = await browser.send("Target.createTarget", { url: deck.url });
  const raise = async (target: { targetId: string }, visible: boolean): Promise<void> => {
    await browser.send("Target.activateTarget", target);
    await until(async () => (await tabs(deck))[0]?.visible === visible);
  };
  await raise(page, true);
  return { hide: () => raise(front, false), show: () => raise(page, true) };
}

export interface TabState {
  id: number;
  role: string;
  adapter: string;
  visible: boolean;
  [field: string]: unknown;
}

export async function tabs(deck: Deck): Promise<TabState[]> {
  return (await deck.call("hydra_state")).tabs;
}

/** The frame in which the page's sketches play. */
export function stageOf(page: Page): Frame {
  const stage = page.frames().findLast((frame) => frame.url().endsWith("/stage"));
  if (!stage) throw new Error("the page has no stage");
  return stage;
}

export function editorText(page: Page): Promise<string> {
  return page.locator(".cm-line").evaluateAll((lines) => {
    const texts = lines.map((line) =>
      [...line.childNodes].filter(
        (node) => !/tags|cm-placeholder/.test((node as Element).className),
      ),
    );
    return texts.map((nodes) => nodes.map((node) => node.textContent).join("")).join("\n");
  });
}

/** Replaces the editor's whole text, as a paste would. */
export async function paste(page: Page, text: string): Promise<void> {
  await page.locator(".cm-content").focus();
  await page.keyboard.press("Control+a");
  await page.keyboard.insertText(text);
}

/** Puts the cursor at the end of the line that holds `text`. */
export async function goTo(page: Page, text: string): Promise<void> {
  await page.locator(".cm-line", { hasText: text }).first().click();
  await page.keyboard.press("End");
}

/** An unlocked page on a deck that plays one block by an agent. */
export async function performer(t: TestContext): Promise<{ deck: Deck; page: Page }> {
  const deck = await Deck.start(t);
  await write(deck, "base", RED);
  const page = await openPage(await newProfile(t), deck, { path: "/?w=64&h=36", unlock: true });
  await shows(page, `// @block base\n${RED}\n`);
  return { deck, page };
}

export async function shows(page: Page, text: string): Promise<void> {
  await until(async () => (await editorText(page)) === text, 10_000).catch(() => {});
  assert.equal(await editorText(page), text);
}

export async function plays(
  deck: Deck,
  wanted: Record<string, string>,
  field = "code",
): Promise<void> {
  await until(
    async () => JSON.stringify(await blocks(deck, field)) === JSON.stringify(wanted),
    10_000,
  ).catch(() => {});
  assert.deepEqual(await blocks(deck, field), wanted);
}
