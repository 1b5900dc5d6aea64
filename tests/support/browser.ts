// Stock hydra-synth in Chromium, on the graphics driver that the engine uses. It reaches no network.

import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { TestContext } from "node:test";
import {
  type Browser,
  type BrowserContext,
  chromium,
  type LaunchOptions,
  type Page,
} from "playwright-core";
import { ROOT } from "./deck.ts";

export interface Size {
  width: number;
  height: number;
}

/** What `stock-page.js` adds to the page. */
export interface StockPage {
  boot(size: Size, autoLoop: boolean): void;
  renderer(): string;
  run(code: string): Promise<void>;
  tick(frames: number, milliseconds: number): void;
  pixels(): string;
  timeFrames(frames: number): number;
  png(width: number): Promise<string>;
  dryRun(code: string, frames: number): Promise<string[]>;
  /** Waits until the driver has drawn what the dry run asked for. */
  finishDryRun(): void;
}

declare global {
  const stock: StockPage;
}

const ORIGIN = "http://127.0.0.1";
const SCRIPTS = [
  join(ROOT, "node_modules/hydra-synth/dist/hydra-synth.js"),
  join(ROOT, "tests/support/stock-page.js"),
];

function findChromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = folders.flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!found) throw new Error("Chromium is not on PATH; set CHROMIUM to its program");
  return found;
}

function launchOptions(env: Record<string, string>, args: string[]): LaunchOptions {
  const sameDriver = process.platform === "linux" ? ["--use-angle=vulkan"] : [];
  return {
    executablePath: findChromium(),
    env: { ...process.env, ...env },
    args: [
      ...sameDriver,
      ...args,
      "--ignore-gpu-blocklist",
      "--enable-gpu",
      "--disable-gpu-shader-disk-cache",
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ],
  };
}

export function launchChromium(
  env: Record<string, string> = {},
  args: string[] = [],
): Promise<Browser> {
  return chromium.launch(launchOptions(env, args));
}

export async function launchWithExtension(
  test: TestContext,
  folder: string,
): Promise<BrowserContext> {
  const options = launchOptions({}, [
    `--disable-extensions-except=${folder}`,
    `--load-extension=${folder}`,
  ]);
  const profile = await chromium.launchPersistentContext("", options);
  test.after(() => profile.close());
  return profile;
}

/** A page whose only requests are answered from `files`, by the last part of their path. */
export async function newStockPage(
  browser: Browser,
  files: Record<string, string | Buffer> = {},
): Promise<Page> {
  const page = await browser.newPage();
  const scripts = SCRIPTS.map((path) => readFileSync(path, "utf8"));
  const served: typeof files = {
    "": `<body><script src="0.js"></script><script src="1.js"></script>`,
    ...Object.fromEntries(scripts.map((script, index) => [`${index}.js`, script])),
    ...files,
  };
  await page.route("**", (route) => {
    const name = new URL(route.request().url()).pathname.split("/").at(-1) ?? "";
    const headers = { "Content-Type": name === "" ? "text/html" : "text/javascript;charset=utf-8" };
    return name in served ? route.fulfill({ body: served[name], headers }) : route.abort();
  });
  return page;
}

/** Loads the page afresh and starts Hydra in it. */
export async function bootHydra(page: Page, size: Size, autoLoop = false): Promise<void> {
  await page.goto(ORIGIN);
  await page.evaluate(([size, autoLoop]) => stock.boot(size, autoLoop), [size, autoLoop] as const);
}

/** Throws unless WebGL draws on the adapter that the engine names. */
export async function requireSameDriver(page: Page, adapter: string): Promise<string> {
  const renderer = await page.evaluate(() => stock.renderer());
  if (renderer.includes(adapter.replace(/ \(.*/, ""))) return renderer;
  throw new Error(`the engine draws on ${adapter}, but Chromium on ${renderer}`);
}
