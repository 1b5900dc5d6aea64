// The peer: stock hydra-synth in Chromium. Unlike the deck, it draws only when asked.

import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import {
  bootHydra,
  launchChromium,
  newStockPage,
  requireSameDriver,
} from "../tests/support/browser.ts";
import type { Sketch } from "../tests/support/gallery.ts";
import { childrenOf, megabytes, withDescendants } from "../tests/support/memory.ts";
import { betterOfTwo, median, timed } from "./measure.ts";
import * as side from "./side.ts";

/** As `hydra_sketch`, the code is checked and replaces the piece. Blanking the outputs compiles nothing. */
function play(page: Page, code: string): Promise<string> {
  const blank =
    "for (const o of hydraSynth.o) o.draw = () => {}; render(o0); a = hydraSynth.synth.a; speed = 1; update = () => {};";
  return page.evaluate(
    async ([blank, code, width]) => {
      await stock.dryRun(code, 0);
      await stock.run(blank + code);
      // One output reads another a frame late.
      if (/\.out\(\s*o[1-3]/.test(code)) stock.tick(1, 0);
      return stock.png(width);
    },
    [blank, code, side.LOOK_WIDTH] as const,
  );
}

async function withNewPage<Result>(work: (page: Page) => Promise<Result>): Promise<Result> {
  const browser = await launchChromium(side.NO_SHADER_CACHE);
  try {
    const page = await newStockPage(browser);
    await bootHydra(page, side.SIZE);
    return await work(page);
  } finally {
    await browser.close();
  }
}

async function timeCalls(page: Page, sketches: Sketch[], samples: side.Samples): Promise<void> {
  await play(page, side.WARM_UP);
  for (const { code } of sketches) {
    samples.newCode.push(await timed(() => play(page, code)));
    await page.evaluate((frames) => stock.timeFrames(frames), side.WARM_UP_FRAMES);
    samples.frame.push(
      await betterOfTwo(() =>
        page.evaluate((frames) => stock.timeFrames(frames), side.TIMED_FRAMES),
      ),
    );
    const looks = [];
    for (let look = 0; look < side.LOOKS; look++) {
      looks.push(await timed(() => page.evaluate((width) => stock.png(width), side.LOOK_WIDTH)));
    }
    samples.look.push(median(looks));
    const edited = side.withOtherNumbers(code);
    if (edited !== code) samples.numbers.push(await timed(() => play(page, edited)));
  }
}

/** Timed inside the page, and without waiting for the frames to be drawn. */
async function timeDryRuns(page: Page, sketches: Sketch[], samples: side.Samples): Promise<void> {
  await page.evaluate((code) => stock.dryRun(code, 3).then(stock.finishDryRun), side.WARM_UP);
  for (const { code } of sketches) {
    await sleep(side.PAUSE_MS);
    const milliseconds = await page.evaluate(async (code) => {
      const started = performance.now();
      await stock.dryRun(code, 3);
      const milliseconds = performance.now() - started;
      stock.finishDryRun();
      return milliseconds;
    }, code);
    samples.dryRun.push(milliseconds);
  }
}

/** Adds to `samples`, and returns WebGL's renderer, which must be the engine's `adapter`. */
export async function measureBrowser(
  sketches: Sketch[],
  samples: side.Samples,
  adapter: string,
): Promise<string> {
  const ours = childrenOf(process.pid);
  const renderer = await withNewPage(async (page) => {
    const renderer = await requireSameDriver(page, adapter);
    await timeCalls(page, sketches, samples);
    const chromium = childrenOf(process.pid).filter((pid) => !ours.includes(pid));
    samples.memory.push(megabytes(chromium.flatMap(withDescendants)));
    return renderer;
  });
  await withNewPage((page) => timeDryRuns(page, sketches, samples));
  for (const { code } of side.coldStartSketches(sketches)) {
    const started = performance.now();
    await withNewPage(async (page) => {
      await play(page, code);
      samples.coldStart.push(performance.now() - started);
    });
  }
  return renderer;
}
