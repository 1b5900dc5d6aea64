// Draws a sketch in the engine and in Chromium, and measures the difference.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Browser, Page } from "playwright-core";
import { PNG } from "pngjs";
import { bootHydra, launchChromium, newStockPage, requireSameDriver } from "./browser.ts";
import type { Transform } from "./chains.ts";
import { Deck, ROOT } from "./deck.ts";
import { NO_NETWORK, seeded, type Sketch } from "./gallery.ts";

const SIZE = { width: 320, height: 182 };
const FRAMES = 6;
const FPS = 10;

/** Of 255, as a mean over every pixel's red, green and blue. */
export const TOLERANCE = 1;

export interface Comparison {
  error: number;
  /** How far the browser's picture is from one flat colour, on the same scale. */
  detail: number;
}

function meanDifference(a: Buffer, b: Buffer): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) if (at % 4 < 3) sum += Math.abs(a[at] - b[at]);
  return sum / (a.length * 0.75);
}

function topRowFirst(pixels: Buffer): Buffer {
  const stride = SIZE.width * 4;
  const row = (y: number): Buffer => pixels.subarray(y * stride, (y + 1) * stride);
  return Buffer.concat(Array.from({ length: SIZE.height }, (_, y) => row(y)).reverse());
}

/** The engine's picture, the browser's and their difference, one under the other. */
function saveDifference(name: string, ours: Buffer, theirs: Buffer): void {
  const png = new PNG({ width: SIZE.width, height: SIZE.height * 3 });
  const difference = ours.map((value, at) => Math.abs(value - theirs[at]));
  png.data = Buffer.concat([ours, theirs, difference]);
  for (let alpha = 3; alpha < png.data.length; alpha += 4) png.data[alpha] = 255;
  const folder = join(ROOT, "target/parity");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, `${name.replace(/\W+/g, "-")}.png`), PNG.sync.write(png));
}

export class Parity {
  private constructor(
    private readonly deck: Deck,
    private readonly browser: Browser,
    private readonly page: Page,
    readonly transforms: Transform[],
  ) {}

  /** Sketches can load `files` by their names. */
  static async start(files: Record<string, string | Buffer> = {}): Promise<Parity> {
    const deck = await Deck.start(undefined, NO_NETWORK);
    const types = ["src", "coord", "color", "combine", "combineCoord"];
    const lists = await Promise.all(types.map((type) => deck.call("hydra_reference", { type })));
    const { engine } = await deck.call("hydra_state");
    await deck.stop();
    for (const [name, data] of Object.entries(files)) writeFileSync(join(deck.folder, name), data);

    const browser = await launchChromium();
    const page = await newStockPage(browser, files);
    const parity = new Parity(
      deck,
      browser,
      page,
      lists.flatMap((list) => list.functions),
    );
    try {
      await bootHydra(page, SIZE);
      await requireSameDriver(page, engine.adapter.name);
    } catch (error) {
      await parity.close();
      throw error;
    }
    return parity;
  }

  async close(): Promise<void> {
    await this.browser.close();
    await this.deck.dispose();
  }

  private async inEngine(code: string, frames: number): Promise<Buffer> {
    writeFileSync(join(this.deck.folder, "sketch.js"), code);
    const options = `--size ${SIZE.width}x${SIZE.height} --fps ${FPS} --frames ${frames} -o -`;
    const {
      code: exit,
      bytes,
      stderr,
    } = await this.deck.cli(`render sketch.js ${options}`.split(" "));
    if (exit !== 0) throw new Error(`the engine refused it: ${stderr}`);
    return bytes;
  }

  private async inBrowser(code: string): Promise<Buffer> {
    await bootHydra(this.page, SIZE);
    const pixels = await this.page.evaluate(
      async ([code, frames, fps]) => {
        // `render --size` overrules the sketch too.
        await stock.run(`setResolution = () => {};${code}`);
        stock.tick(frames, 1000 / fps);
        return stock.pixels();
      },
      [code, FRAMES, FPS] as const,
    );
    return topRowFirst(Buffer.from(pixels, "base64"));
  }

  async compare({ name, code }: Sketch): Promise<Comparison> {
    const drawing = [this.inEngine(seeded(code), FRAMES), this.inBrowser(seeded(code))];
    await Promise.allSettled(drawing);
    const [frames, theirs] = await Promise.all(drawing);
    const ours = frames.subarray(-theirs.length);
    // On a software driver, a long render takes another way through the engine than a short one.
    const first = await this.inEngine(seeded(code), 3);
    if (meanDifference(first, frames) > 0)
      throw new Error("a short render differs from a long one");
    const error = meanDifference(ours, theirs);
    if (error > TOLERANCE) saveDifference(name, ours, theirs);
    return {
      error,
      detail: meanDifference(theirs, Buffer.alloc(theirs.length, theirs.subarray(0, 4))),
    };
  }
}
