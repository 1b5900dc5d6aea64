// Unsent text and racing writes: nobody's work goes without a word.

import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "./support/deck.ts";
import { BLUE, blocks, GREEN, RED, write } from "./support/hydra.ts";
import { goTo, openPage, paste, performer, plays, shows } from "./support/page.ts";

const SMALL = { path: "/?w=64&h=36" };

test("a closed tab's unsent text outlasts other tabs, and an open tab's stays its own", async (t) => {
  const { deck, page } = await performer(t);
  await goTo(page, "solid");
  await page.keyboard.type(" // mine");
  const other = await openPage(page.context(), deck, SMALL);
  await shows(other, `// @block base\n${RED}\n`);
  await page.close();
  await write(deck, "base", GREEN);
  await shows(other, `// @block base\n${GREEN}\n`);
  await shows(await openPage(page.context(), deck, SMALL), `// @block base\n${RED} // mine\n`);
});

test("bringing one block's text back leaves other edits alone", async (t) => {
  const { deck, page } = await performer(t);
  await write(deck, "gone", BLUE);
  await page.getByText("@block gone").waitFor();
  await paste(page, `// @block base\n${RED} // mine\n`);
  await write(deck, "base", GREEN);
  await page.locator(".tag.behind").waitFor();
  await page.getByRole("button", { name: "Bring the text back" }).click();
  await shows(page, `// @block base\n${RED} // mine\n\n// @block gone\n${BLUE}\n`);
});

test("typing never lands in the marker of a block that has just arrived", async (t) => {
  const { deck, page } = await performer(t);
  await page.keyboard.press("Control+End");
  await page.keyboard.press("Enter");
  await write(deck, "new", BLUE);
  await page.getByText("@block new").waitFor();
  await page.keyboard.type("// mine");
  await shows(page, `// @block base\n${RED}\n\n// @block new\n${BLUE}\n// mine`);
});

test("Shift-Ctrl-Enter says so when it replaces a write that the person had not seen", async (t) => {
  const { deck, page } = await performer(t);
  // The page's call is held back until the agent's write has landed.
  await page.evaluate(`{
    const { send } = WebSocket.prototype;
    WebSocket.prototype.send = function (data) {
      if (!String(data).includes('"hydra_sketch"')) return send.call(this, data);
      window.release = () => send.call(this, data.replace(/"deadline":\\d+/, '"deadline":1e15'));
    };
  }`);
  await paste(page, `// @block base\n${GREEN}\n`);
  await page.keyboard.press("Control+Shift+Enter");
  await until(() => page.evaluate("Boolean(window.release)"));
  await write(deck, "late", "osc().out(o1)");
  assert.ok((await blocks(deck)).late);
  await page.evaluate("release()");
  await page.getByText("An agent changed late just as you ran this").waitFor();
  await plays(deck, { base: GREEN });
  await shows(page, `// @block base\n${GREEN}\n\n`);
});

test("a key or a drag runs its own block, wherever the cursor goes next", async (t) => {
  const { deck, page } = await performer(t);
  await paste(page, `// @block base\n${RED}\n\n// @block unready\n${BLUE}`);
  await goTo(page, "solid(1");
  // In one task, so that the deck cannot answer in between.
  const press = (key: string) =>
    `document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "${key}", ctrlKey: true, bubbles: true }));`;
  await page.evaluate(press("Enter") + press("End"));
  await page.getByText("base is playing").waitFor();

  const { x, y } = (await page.locator(".number").nth(1).boundingBox())!;
  await page.mouse.move(x + 3, y + 5);
  await page.keyboard.down("Alt");
  await page.mouse.down();
  await page.evaluate(`dispatchEvent(new MouseEvent("mousemove", { clientX: ${x + 11} }));
    dispatchEvent(new MouseEvent("mouseup")); ${press("End")}`);
  await plays(deck, { base: "solid(1, 2, 0).out()" });
});
