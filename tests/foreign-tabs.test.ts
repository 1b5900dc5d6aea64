// The real extension and /bridge.js, in other people's Hydra pages.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { buildSync } from "esbuild";
import type { BrowserContext, Page } from "playwright-core";
import { launchWithExtension } from "./support/browser.ts";
import { Deck, ROOT, until } from "./support/deck.ts";
import {
  accepted,
  BLUE,
  colourOf,
  GREEN,
  RED,
  refused,
  serve,
  solidPng,
  write,
} from "./support/hydra.ts";
import { countingVideo } from "./support/inputs.ts";
import { newProfile, tabs } from "./support/page.ts";

const OWN = "solid(1, 1, 0).out()";
const module = (path: string) => readFileSync(join(ROOT, "node_modules", path), "utf8");
const HYDRA = `new Hydra({ width: 64, height: 36, detectAudio: false, enableStreamCapture: false })`;

const SCRIPTS = {
  five: `${module("codemirror5/lib/codemirror.js")}
    hydraSynth = ${HYDRA}; cm = CodeMirror(document.body, { value: "${OWN}" }); ${OWN}
    text = () => cm.getValue(); append = (more) => cm.setValue(text() + more)`,
  six: buildSync({
    stdin: {
      resolveDir: ROOT,
      contents: `import { EditorView } from "@codemirror/view"
        window.hydraSynth = ${HYDRA}; const view = new EditorView({ doc: "${OWN}", parent: document.body }); ${OWN}
        window.text = () => view.state.doc.toString()
        window.append = (insert) => view.dispatch({ changes: { from: view.state.doc.length, insert } })`,
    },
    bundle: true,
    write: false,
  }).outputFiles[0].text,
  private: `${HYDRA}; ${OWN}`,
};

function site(t: TestContext): Promise<string> {
  const files = { ...SCRIPTS, hydra: module("hydra-synth/dist/hydra-synth.js") };
  return serve(t, ({ url }, response) => {
    const [name, ending] = url!.slice(1).split(".");
    response.setHeader("Content-Type", `text/${ending ? "javascript" : "html"}; charset=utf-8`);
    response.end(
      ending
        ? files[name]
        : `<body><script src="hydra.js"></script><script src="${name}.js"></script>`,
    );
  });
}

async function deckFor(t: TestContext, origin: string): Promise<Deck> {
  const deck = new Deck(t);
  mkdirSync(deck.home);
  writeFileSync(join(deck.home, "config.json"), JSON.stringify({ allowed_origins: [origin] }));
  await deck.start();
  return deck;
}

async function attached(deck: Deck, adapter: string): Promise<void> {
  await until(async () => (await tabs(deck)).some((tab) => tab.visible && tab.adapter === adapter));
}

async function seen(deck: Deck, args = {}): Promise<string> {
  const look = await accepted(deck.call("hydra_look", { max_width: 32, ...args }));
  assert.equal(look.surface, "tab");
  return colourOf(look, 0.5, 0.25);
}

async function playsBesideOwnCode(deck: Deck, page: Page): Promise<void> {
  const editor = async () => (await deck.call("hydra_document")).tab_editor;
  assert.deepEqual([await seen(deck), await editor()], ["ffff00", OWN]);
  await write(deck, "a", GREEN);
  await write(deck, "a", `${RED}; setInterval(() => ${RED}, 20)`);
  await write(deck, "b", "solid(0, 0, 1).out(o1)");
  assert.deepEqual([await seen(deck), await seen(deck, { output: "o1" })], ["ff0000", "0000ff"]);
  await refused("tab_has_other_code", deck.call("hydra_sketch", { code: BLUE }));

  await accepted(deck.call("hydra_drop", { name: "a" }));
  assert.equal(await seen(deck), "ffff00", "the tab's own code has its output back");
  assert.equal(await page.evaluate("text()"), `${OWN}\n\n// @block b\nsolid(0, 0, 1).out(o1)\n`);
  await page.evaluate("append('// mine')");
  await refused("human_block", deck.call("hydra_block", { name: "b", code: RED }));

  await accepted(deck.call("hydra_sketch", { code: BLUE, take: true }));
  assert.deepEqual([await seen(deck), await editor()], ["0000ff", `// @block main\n${BLUE}\n`]);
  await accepted(deck.call("hydra_hush"));
  assert.deepEqual([await seen(deck), await editor()], ["000000", ""]);
}

async function extensionProfile(t: TestContext, deck: Deck): Promise<BrowserContext> {
  const { code, stdout } = await deck.cli(["extension", "my extension"]);
  assert.equal(code, 0);
  assert.match(stdout, /Load unpacked/);
  return launchWithExtension(t, join(deck.folder, "my extension"));
}

test("the extension drives pages with CodeMirror 5 and 6, with no restart", async (t) => {
  const origin = await site(t);
  const deck = await deckFor(t, origin);
  const profile = await extensionProfile(t, deck);
  for (const name of ["five", "six"]) {
    await t.test(name, async () => {
      const page = await profile.newPage();
      await page.goto(`${origin}/${name}`);
      await attached(deck, "ojack");
      assert.match((await tabs(deck))[0].origin as string, /^chrome-extension:/);
      await playsBesideOwnCode(deck, page);
      await page.close();
      await until(async () => (await tabs(deck)).length === 0);
    });
  }

  await t.test("an extension with no pass is refused", async () => {
    const [worker] = profile.serviceWorkers();
    const opens = (url: string) =>
      `new Promise((done) => Object.assign(new WebSocket(${url}), { onopen: () => done(true), onerror: () => done(false) }))`;
    assert.deepEqual(
      [await worker.evaluate(opens("DECK")), await worker.evaluate(opens("DECK + 'x'"))],
      [true, false],
    );
  });
});

test("/bridge.js attaches a page that keeps its Hydra to itself", async (t) => {
  const origin = await site(t);
  const deck = await deckFor(t, origin);
  const page = await (await newProfile(t)).newPage();
  await page.goto(`${origin}/private`);
  await page.addScriptTag({ url: `${deck.url}/bridge.js` });
  await attached(deck, "generic");

  await write(deck, "a", "gradient(0).g().thresh(0.5, 0).invert().out()");
  const upright = await accepted(deck.call("hydra_look"));
  assert.deepEqual(
    [colourOf(upright, 0.5, 0.2), colourOf(upright, 0.5, 0.8)],
    ["ffffff", "000000"],
  );
  await write(deck, "a", RED);
  await accepted(deck.call("hydra_crossfade", { name: "a", code: BLUE, seconds: 2 }));
  const colours = new Set<string>();
  await until(async () => colours.add(await seen(deck)).has("0000ff"));
  assert.ok(
    [...colours].some((it) => !/^(0000ff|ff0000)$/.test(it)),
    "it passed through a mix",
  );

  writeFileSync(join(deck.home, "media", "blue.png"), solidPng("0000ff"));
  await write(deck, "a", "s0.initImage('blue.png'); src(s0).add(solid(knob('red', 0))).out()");
  await accepted(deck.call("hydra_knob", { name: "red", value: 1 }));
  await until(async () => (await seen(deck)) === "ff00ff");

  await refused(
    "dry_run_failed",
    deck.call("hydra_block", { name: "a", code: "document.title; missing()" }),
  );
  await write(deck, "a", `document.title = "mine"; ${GREEN}`);
  assert.deepEqual([await seen(deck), await page.title()], ["00ff00", "mine"]);
  const [{ time }, inTab] = await Promise.all([
    deck.call("hydra_state"),
    page.evaluate<number>("time"),
  ]);
  assert.ok(Math.abs(time - inTab) < 0.5, `${time} and ${inTab}`);
});

test("in another page a video keeps its settings, and a camera is reported and let go", async (t) => {
  const origin = await site(t);
  const deck = await deckFor(t, origin);
  const fakes = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
  const page = await (await newProfile(t, fakes)).newPage();
  await page.goto(`${origin}/private`);
  await page.addScriptTag({ url: `${deck.url}/bridge.js` });
  await attached(deck, "generic");

  countingVideo(join(deck.home, "media", "clip.mov"), 10, "10", ["-c:v", "prores"]);
  const wish = { slot: "s0", kind: "video", target: "clip.mov", loop: false, speed: 0, seek: 0.5 };
  await accepted(deck.call("hydra_source", wish));
  await write(deck, "a", "src(s0).scale(1, 1, 9, 0.5, 1).thresh(0.1, 0).out()");
  await until(async () => (await seen(deck)) === "ffffff");
  const settings = "[s0.src.loop, s0.src.playbackRate, s0.src.currentTime.toFixed(1)]";
  assert.deepEqual(await page.evaluate(settings), [false, 0, "0.5"]);

  const camera = await accepted(deck.call("hydra_source", { slot: "s2", kind: "cam" }));
  assert.match(camera.status, /^(live|pending_permission)$/);
  await write(deck, "a", "s1.initCam(); src(s1).out()");
  await until(() => page.evaluate("Boolean(window.stream = s1.src?.srcObject)"));
  await write(deck, "a", "s1.initCam(); src(s1).invert().out()");
  await seen(deck);
  assert.ok(await page.evaluate("stream.active && stream === s1.src.srcObject"));
  await accepted(deck.call("hydra_drop", { name: "a" }));
  await until(() => page.evaluate("!stream.active"));
});
