// A person in the performer page, beside an agent.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Deck, until } from "./support/deck.ts";
import { accepted, BLUE, blocks, colour, GREEN, RED, refused, write } from "./support/hydra.ts";
import {
  editorText,
  goTo,
  newProfile,
  openPage,
  paste,
  performer,
  plays,
  shows,
} from "./support/page.ts";

test("a person and an agent edit at once, and neither overwrites the other", async (t) => {
  const { deck, page } = await performer(t);
  await page.keyboard.press("Control+End");
  const mine = "// @block mine\nosc(12, 0.1).kaleid(3).out(o1)";
  const typing = page.keyboard.type(`\n${mine}`, { delay: 10 });
  for (let n = 0; n < 10; n++) await write(deck, "base", `solid(0, ${n} / 9, 0).out()`);
  await typing;
  await shows(page, `// @block base\nsolid(0, 9 / 9, 0).out()\n\n${mine}`);
  await page.locator(".tag.unsent").waitFor();

  await page.keyboard.press("Control+Enter");
  await plays(deck, { base: "agent", mine: "human" }, "author");
  await page.locator(".marker .tag.human").waitFor();
  await refused("human_block", deck.call("hydra_block", { name: "mine", code: BLUE }));
  await refused("human_blocks", deck.call("hydra_sketch", { code: BLUE }));

  await page.getByRole("button", { name: "Agents" }).click();
  assert.match(await page.locator("aside li.refused").first().innerText(), /sketch[^]*person/);
});

test("unsent text survives the agent's write, a reload and a closed tab, until it is pulled", async (t) => {
  const { deck, page } = await performer(t);
  await goTo(page, "solid");
  await page.keyboard.type(" // mine");
  await write(deck, "base", GREEN);
  await write(deck, "other", "osc().out(o1)");
  const kept = `// @block base\n${RED} // mine\n\n// @block other\nosc().out(o1)\n`;
  await shows(page, kept);
  await page.reload();
  await shows(page, kept);
  await page.close();

  const again = await openPage(page.context(), deck, { path: "/?w=64&h=36" });
  await again.locator(".tag.behind").waitFor();
  await shows(again, kept);
  await again.keyboard.press("Control+Shift+R");
  await shows(again, kept.replace(`${RED} // mine`, GREEN));
  await again.keyboard.press("Control+z");
  await shows(again, kept);
});

test("errors are underlined where they are, and the picture goes on", async (t) => {
  const { deck, page } = await performer(t);
  await paste(
    page,
    `// @block base\n${RED}\n\n// @block next\n\nosc() /* é🎛 */\n  .rotate(1).kalied(4).out()`,
  );
  for (const key of ["Control+Enter", "Control+Shift+Enter"]) {
    await page.keyboard.press(key);
    await page.locator(".flash.refused").first().waitFor();
    assert.equal(await page.locator(".cm-lintRange-error").innerText(), "kalied");
    assert.match(await page.getByRole("status").innerText(), /Did you mean kaleid/);
    await page.locator(".flash").first().waitFor({ state: "detached" });
  }
  assert.equal(await colour(deck), "ff0000");
});

test("the keys run a paragraph, comment, drop and hide", async (t) => {
  const { deck, page } = await performer(t);
  await paste(page, `// @block base\n${RED}\n\n${GREEN}\n\n${BLUE}`);
  await goTo(page, "solid(0, 1, 0)");
  await page.keyboard.press("Alt+Enter");
  await plays(deck, { base: RED, "base-2": GREEN });
  assert.equal(await colour(deck), "00ff00");

  await page.keyboard.press("Control+/");
  await shows(
    page,
    `// @block base\n${RED}\n\n// @block base-2\n// ${GREEN}\n\n// @block base-3\n${BLUE}`,
  );
  await page.keyboard.press("Shift+Home");
  await page.keyboard.press("Delete");
  await page.keyboard.press("Control+Enter");
  await plays(deck, { base: RED });
  await shows(page, `// @block base\n${RED}\n\n// @block base-3\n${BLUE}`);

  await paste(page, BLUE);
  await page.getByText("base still plays").waitFor();
  await page.keyboard.press("Control+Shift+Enter");
  await plays(deck, { main: BLUE });

  await page.keyboard.press("Control+Shift+H");
  assert.equal(await page.locator(".desk").isVisible(), false);
  await page.keyboard.press("Control+Shift+H");
  await page.keyboard.press("Control+a");
  await page.keyboard.press("Delete");
  await page.getByText("main still plays").waitFor();
  await page.getByRole("button", { name: "Drop it" }).click();
  await plays(deck, {});
});

test("completion and signatures know custom functions, and numbers can be dragged", async (t) => {
  const { deck, page } = await performer(t);
  const inputs = [{ name: "depth", type: "float", default: 3 }];
  await accepted(
    deck.call("hydra_define", {
      name: "wobble",
      type: "color",
      glsl: "return _c0 * depth;",
      inputs,
    }),
  );
  await until(async () => (await editorText(page)).includes("wobble"));

  const number = (await page.locator(".number", { hasText: "0" }).first().boundingBox())!;
  await page.mouse.move(number.x + 3, number.y + 5);
  await page.keyboard.down("Alt");
  await page.mouse.down();
  await page.mouse.move(number.x + 15, number.y + 5, { steps: 3 });
  await page.mouse.up();
  await page.keyboard.up("Alt");
  await until(async () => (await blocks(deck)).base === "solid(1, 3, 0).out()");

  await page.keyboard.press("Control+End");
  await page.keyboard.type("osc().wob");
  await page.getByRole("option", { name: /wobble.*depth/ }).click();
  await page.keyboard.type("(");
  assert.equal(await page.locator(".signature").innerText(), "wobble(depth = 3)");
});

test("the library saves, searches and fades, and the history restores", async (t) => {
  const { deck, page } = await performer(t);
  await page.getByRole("button", { name: "Library" }).click();
  await page.getByLabel("Name to save as").fill("opener #warm");
  await page.keyboard.press("Enter");
  await page.locator(".card img[src^='data:image/png']").waitFor();
  await write(deck, "base", BLUE);
  await accepted(deck.call("hydra_save", { name: "closer" }));
  await page.getByText("closer", { exact: true }).waitFor();
  await page.getByLabel("Search").fill("warm");
  await until(async () => (await page.locator(".card").count()) === 1);

  await page.getByLabel("Seconds to fade").fill("2");
  await page.getByRole("button", { name: "Fade" }).click();
  const seen = new Set<string>();
  await until(async () => seen.add(await colour(deck)).has("ff0000"));
  assert.ok(
    [...seen].some((it) => !/^(0000ff|ff0000)$/.test(it)),
    "it passed through a mix",
  );

  await page.getByRole("button", { name: "History" }).click();
  await page.getByRole("button", { name: "Restore" }).first().click();
  await plays(deck, { base: BLUE });
  await page.getByRole("button", { name: "Hush" }).click();
  await shows(page, "");
});

test("a first visit plays something, says how to connect, and loads nothing from elsewhere", async (t) => {
  const deck = new Deck(t);
  const url = (await deck.cli(["open", "--print"])).stdout.trim();
  const page = await (await newProfile(t)).newPage();
  const hosts = new Set<string>();
  page.on("request", (request) => hosts.add(new URL(request.url()).hostname));
  await page.goto(url);
  await page.getByText("hydra-deck connect claude-code").waitFor();
  await until(async () => {
    const look = await deck.call("hydra_look", { max_width: 64 });
    return look.surface === "tab" && !look.black;
  });
  assert.deepEqual([...hosts].filter(Boolean).sort(), ["127.0.0.1", "localhost"]);
  assert.doesNotMatch(page.url(), /ticket/);
});
