// Running a show from the performer page.

import assert from "node:assert/strict";
import { test } from "node:test";
import { PNG } from "pngjs";
import { until } from "./support/deck.ts";
import { strobe } from "./support/flash.ts";
import { accepted, GREEN, refused } from "./support/hydra.ts";
import { paste, performer, plays } from "./support/page.ts";

test("the operator locks the show, takes a cue, reads the journal and ends it", async (t) => {
  const { deck, page } = await performer(t);
  const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
  await press("Show");
  await page.getByLabel("block:base").check();
  await page.getByLabel("More rules").fill("knob:glow=0..1");
  await press("Start the show");
  await page.locator(".on-air").waitFor();
  assert.deepEqual((await deck.call("show_status")).allow, ["block:base", "knob:glow=0..1"]);

  await refused("show_locked", deck.call("hydra_block", { name: "<b>x</b>", code: GREEN }));
  await page.locator(".log li", { hasText: "block <b>x</b>" }).getByText("A show is on").waitFor();
  await page.locator(".banner", { hasText: "output solid" }).waitFor();
  await press("Dismiss");
  await page.getByText("output solid").waitFor({ state: "detached" });

  await accepted(deck.call("show_operate", { fps: 1 }, { operator: true }));
  await accepted(deck.call("hydra_block", { name: "base", code: GREEN, at: "cue" }));
  const preview = await page.locator(".cue img[src]").getAttribute("src");
  const { data } = PNG.sync.read(Buffer.from(preview!.split(",")[1], "base64"));
  assert.equal(data.subarray(0, 3).toString("hex"), "00ff00");
  await press("Take");
  await plays(deck, { base: GREEN });
  await page.locator(".cue").waitFor({ state: "detached" });

  await paste(page, `// @block base\nspeed = 1; ${strobe(5)}.out()`);
  await page.keyboard.press("Control+Shift+Enter");
  await page.locator(".message", { hasText: "5 flashes a second" }).waitFor();

  await page.setViewportSize({ width: 600, height: 400 });
  const hush = await page.getByRole("button", { name: "Hush" }).boundingBox();
  assert.ok(hush!.x + hush!.width <= 600 && hush!.y + hush!.height <= 400, JSON.stringify(hush));

  await press("End the show");
  assert.ok((await deck.call("show_status")).on);
  await press("Click again to end it");
  await until(async () => !(await deck.call("show_status")).on);
});
