// The output window, on an X server of its own, and what all outputs have in common.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { Deck, isAlive, until } from "./support/deck.ts";
import { accepted, colour, GREEN, refused, write } from "./support/hydra.ts";
import { childrenOf } from "./support/memory.ts";
import { newProfile, openPage } from "./support/page.ts";
import {
  ffmpeg,
  flowing,
  isNear,
  outputs,
  QUARTERS,
  quartersOf,
  TEST_CARD,
} from "./support/video.ts";

const skip = process.platform !== "linux" && "this needs Linux";
const [WIDTH, HEIGHT] = [320, 240];

async function desktop(t: TestContext) {
  const options = `-displayfd 1 -screen 0 ${WIDTH}x${HEIGHT}x24 -nolisten tcp -noreset -wr`;
  const server = spawn("Xvfb", options.split(" "), { stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => server.kill());
  const DISPLAY = `:${String(await once(server.stdout, "data")).trim()}`;
  const grab = `-f x11grab -draw_mouse 0 -i ${DISPLAY} -frames:v 1 -f rawvideo -pix_fmt rgb24 -`;
  const screen = () => ffmpeg("-probesize", "32", ...grab.split(" "));
  const shows = (colours: number[][]) =>
    until(() => isNear(quartersOf(screen(), WIDTH, HEIGHT), colours, 1));
  return { DISPLAY, screen, shows };
}

test("the window", { skip }, async (t) => {
  const { DISPLAY, screen, shows } = await desktop(t);
  const deck = await Deck.start(t, { DISPLAY });
  const call = (args: object) => deck.call("hydra_video_out", args);
  const start = async (args = {}) =>
    (await accepted(call({ action: "start", kind: "window", ...args }))).outputs;
  const only = async () => (await outputs(deck))[0];
  const green = Array(4).fill([0, 255, 0]);
  const bare = Array(4).fill([255, 255, 255]);
  await accepted(deck.call("hydra_transport", { width: 160, height: 90 }));
  await write(deck, "card", TEST_CARD);

  await t.test("lists the displays, and refuses one that is not there", async () => {
    const { displays } = await accepted(call({ action: "displays" }));
    assert.deepEqual(
      displays.map(({ number, size }) => [number, size]),
      [[1, { width: WIDTH, height: HEIGHT }]],
    );
    assert.match((await refused("no_display", call({ action: "start", display: 2 }))).hint, /320x/);
    assert.deepEqual(await outputs(deck), []);
  });

  await t.test("fills the display, upright, in exact colours and between black bars", async () => {
    await start({ display: 1 });
    await flowing(deck);
    await shows(QUARTERS);
    const rgb = screen();
    const isLit = (y: number) => rgb.subarray(3 * WIDTH * y, 3 * WIDTH * (y + 1)).some(Boolean);
    assert.deepEqual([0, 29, 30, 209, 210, 239].map(isLit).map(Number), [0, 0, 1, 1, 0, 0]);
  });

  await t.test("starting it again changes nothing but what was asked", async () => {
    const { pid } = await only();
    assert.equal((await start())[0].pid, pid);
    const slower = await start({ fps: 20 });
    assert.deepEqual([slower.length, slower[0].asked_fps], [1, 20]);
  });

  await t.test("comes back after a crash", async () => {
    process.kill((await only()).pid, "SIGKILL");
    await until(async () => (await only()).restarts === 1 && (await only()).state === "live");
    assert.match((await only()).last_error, /SIGKILL/);
    await shows(QUARTERS);
  });

  await t.test("a hung one drops its frames, holds nothing up, and is replaced", async () => {
    const { pid, dropped } = await only();
    process.kill(pid, "SIGSTOP");
    await write(deck, "card", GREEN);
    assert.equal(await colour(deck), "00ff00");
    await shows(green);
    await until(async () => (await only()).dropped > dropped + 10);
    assert.match((await only()).last_error, /hung/);
    assert.ok(!isAlive(pid));
  });

  await t.test("is holding while no new frame comes", async () => {
    const { pid: output } = await only();
    const stopped = new Set<number>();
    const signal = (pid: number, name: string) => isAlive(pid) && process.kill(pid, name);
    try {
      // The deck replaces a stopped engine, so each new one is stopped too.
      await until(async () => {
        for (const pid of childrenOf(deck.pid))
          if (pid !== output && signal(pid, "SIGSTOP")) stopped.add(pid);
        return (await only()).state === "holding";
      });
      await shows(green);
    } finally {
      for (const pid of stopped) signal(pid, "SIGCONT");
    }
    await flowing(deck);
  });

  await t.test("closes with the deck, and opens with it", async () => {
    await deck.stop();
    await shows(bare);
    await deck.start();
    await shows(green);
  });

  await t.test("Esc closes it for good", async () => {
    const press = "search --name ^hydra-deck$ windowfocus --sync sleep 0.3 keydown Escape";
    const env = { ...process.env, DISPLAY };
    execFileSync("xdotool", [...press.split(" "), "keyup", "--window", "0", "Escape"], { env });
    await until(async () => (await outputs(deck)).length === 0);
    await shows(bare);
    await deck.kill();
    await deck.start();
    assert.deepEqual(await outputs(deck), []);
  });

  await t.test("waits for its own display rather than cover another", async () => {
    await deck.stop();
    const saved = [{ kind: "window", name: "Projector", fps: 30, flip: false }];
    writeFileSync(join(deck.home, "outputs.json"), JSON.stringify({ version: 1, outputs: saved }));
    await deck.start();
    await until(async () => (await only()).state === "restarting");
    assert.match((await only()).last_error, /"Projector" is not connected/);
    await shows(bare);
    assert.deepEqual((await accepted(call({ action: "stop" }))).outputs, []);
  });
});

test(
  "during a show, the page starts and stops sound, output and recording",
  { skip },
  async (t) => {
    const { DISPLAY, shows } = await desktop(t);
    const deck = await Deck.start(t, { DISPLAY });
    await accepted(deck.call("hydra_transport", { width: 160, height: 90 }));
    await write(deck, "card", TEST_CARD);
    await accepted(deck.call("show_start"));
    const sound = join(deck.folder, "a tone.wav");
    ffmpeg("-f", "lavfi", "-i", "sine=d=2", sound);
    const page = await openPage(await newProfile(t), deck, { unlock: true });
    const press = (name: string) => page.getByRole("button", { name, exact: true }).click();
    await press("Rig");

    await page.getByLabel("Sound file").fill(sound);
    await press("Play");
    await page.getByText(/^live, .*a tone\.wav/).waitFor();
    await page.getByLabel("Output").selectOption({ label: "Display 1, 320×240, the main one" });
    await press("Send");
    await shows(QUARTERS);
    await page.getByLabel("Name of the recording").fill("set");
    await press("Record");
    await press("Stop recording");
    await press("Stop");
    await press("Off");
    await until(async () => (await deck.call("hydra_audio")).status === "off");
    await until(async () => (await outputs(deck)).length === 0);
    const { recording, path } = await deck.call("hydra_record");
    assert.deepEqual([recording, path.endsWith("-set.mp4")], [false, true]);
    await page.getByText(path).waitFor();
  },
);

test("an output that cannot start says what it lacks", { skip }, async (t) => {
  const deck = await Deck.start(t, { DISPLAY: "", WAYLAND_DISPLAY: "" });
  for (const [args, error, words] of [
    [{}, "bad_arguments", /kind=ndi/],
    [{ kind: "window" }, "no_display", /DISPLAY/],
    [{ kind: "syphon" }, "not_available", /only on macOS/],
    [{ kind: "spout" }, "not_available", /only on x64 Windows/],
    [{ kind: "spout", name: "a\0b" }, "bad_arguments", /one line/],
    [{ kind: "spout", display: 1 }, "bad_arguments", /Only a window/],
    [{ kind: "spout", fps: 0 }, "bad_arguments", /fps/],
  ] as [object, string, RegExp][]) {
    const call = deck.call("hydra_video_out", { action: "start", ...args });
    const { say, hint } = await refused(error, call);
    assert.match(`${say} ${hint}`, words);
  }
  assert.deepEqual(await outputs(deck), []);
});

test("an outputs.json that cannot be used is set aside and reported", async (t) => {
  for (const text of ['{"version": 1, "outp', '{"version": 2, "outputs": []}']) {
    const deck = new Deck(t);
    mkdirSync(deck.home);
    writeFileSync(join(deck.home, "outputs.json"), text);
    await deck.start();
    assert.match((await accepted(deck.call("hydra_video_out"))).notice, /was set aside as/);
    const aside = readdirSync(deck.home).find((name) => name.startsWith("outputs.json.damaged-"));
    assert.equal(readFileSync(join(deck.home, aside), "utf8"), text);
  }
});
