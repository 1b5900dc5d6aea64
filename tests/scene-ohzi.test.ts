// Protocol 1, with an app on npm's ohzi-core and pit-js, and the port that it dials.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Deck, until } from "./support/deck.ts";
import { listening, near, pictureOf, Studio } from "./support/scene.ts";

const studio = await Studio.start();
after(() => studio.dispose());
const call = (tool, args?) => studio.call(tool, args);
const shown = async (tool, args) => pictureOf(await call(tool, { ...args, capture: true }));
const { port } = await call("ohzi_status");
const APP = `ohzi/?bridge=${port}`;

/** The status with which a WebSocket from `origin` is answered. */
function knock(port, path, origin) {
  const headers = {
    Connection: "Upgrade",
    Upgrade: "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    Origin: origin,
  };
  return new Promise((done, fail) => {
    const answered = (response) => {
      response.socket.destroy();
      done(response.statusCode);
    };
    const asking = request({ host: "127.0.0.1", port, path, headers });
    asking.on("upgrade", answered).on("response", answered).on("error", fail).end();
  });
}

test("with no app, each tool says how to connect one", async () => {
  const status = await call("ohzi_status");
  assert.equal(status.connected, false);
  assert.match(status.notes.join(), new RegExp(`port ${port}.*scene\\.js`));
  for (const tool of [
    "capture_viewport",
    "inspect_scene",
    "set_camera",
    "scene_diff",
    "debug_clear",
  ])
    assert.match((await studio.refused("app_not_connected", tool)).hint, /load/);
});

test("another version of the protocol is refused, and both are named", async (t) => {
  const page = await studio.browser.newPage();
  t.after(() => page.close());
  await page.goto(studio.url(`${APP}&protocol=2`));
  await page.waitForFunction("window.bridge?.heard.length");
  const [{ event, server_protocol, client_protocol }] = await page.evaluate("bridge.heard");
  assert.deepEqual([event, server_protocol, client_protocol], ["refused", 1, 2]);
  const { say } = await studio.refused("protocol_mismatch", "get_camera");
  assert.match(say, /protocol 2.*speaks 1/);
});

test("sees and drives an OHZI app through its bridge", async (t) => {
  const page = await studio.open(APP, t);
  const { app, pages } = await call("ohzi_status");
  assert.deepEqual([app.core_version, app.active_view, pages[0].via], ["13.3.0", "home", "ohzi"]);
  const start = (await studio.look()).find("100");
  near([start.x, start.y], [160, 100], 1);
  const hires = await call("capture_viewport", { mode: "hires", width: 2400, height: 1500 });
  assert.deepEqual([hires.width, hires.scaled_from], [1999, { width: 2400, height: 1500 }]);
  near(pictureOf(hires).find("100").x, 1000, 3);

  await call("scene_mark");
  near((await shown("set_object", { name: "cube", position: [0, -1] })).find("100").y, 137, 3);
  const { changed } = await call("scene_diff");
  assert.deepEqual(changed[0].changes, { position: { from: [0, 0, 0], to: [0, -1, 0] } });
  await call("key", { code: "Space", hold_ms: 300 });
  assert.deepEqual((await call("get_object", { name: "cube" })).position, [0, 0, 0]);
  near((await shown("set_material", { name: "cube", color: "FF00FF" })).find("101").x, 160, 1);
  const helper = { shape: "cube", position: [2, 1, 0], color: 0x00ffff };
  near((await shown("debug_draw", helper)).find("011").x, 230, 6);
  assert.equal((await shown("debug_clear", {})).find("011").count, 0);

  near((await call("set_camera", { tilt: 30 })).position, [0, 3, 5.196]);
  near((await call("set_camera", { tilt: 0 })).position, [0, 0, 6]);
  const zoomed = await call("set_camera", { zoom: 0.1, orientation: 90 });
  assert.deepEqual([zoomed.changed, zoomed.ignored], [["orientation"], ["zoom"]]);
  await studio.refused("controller_owns_camera", "set_camera", { tilt: 40, position: [1, 1, 1] });
  near((await call("get_camera")).position, [6, 0, 0]);
  await call("drag", { from: [100, 180], to: [220, 180], duration_ms: 600 });
  assert.ok((await call("get_camera")).controller.orientation < 80);
  const framed = await call("frame_object", { name: "ball", scale: 0.7, capture: true });
  assert.deepEqual(framed.position, (await call("get_camera")).position);
  assert.ok(pictureOf(framed).find("010").count > 2000);

  assert.deepEqual((await call("scroll", { delta: 100 })).dispatched, ["wheel"]);
  assert.deepEqual((await call("pointer", { x: 3, y: 4 })).at, [3, 4]);
  assert.equal((await call("get_console")).entries[0].message, "started");
  assert.ok((await call("get_performance")).elapsed_s > 0);
  assert.equal((await call("list_render_modes")).modes[0].name, "NormalRender");
  assert.equal((await call("set_render_mode", { name: "normalrender" })).active, "NormalRender");
  assert.equal((await call("go_to_view", { name: "about" })).change_url, true);
  assert.equal((await call("list_views")).current, "about");
  await studio.refused("not_found", "get_object", { name: "teapot" });
  const { hint } = await studio.refused("unknown_command", "scene_pick", { x: 1, y: 1 });
  assert.match(hint, /scene\.js/);

  const [welcome, ...commands] = await page.evaluate("bridge.heard");
  assert.deepEqual(welcome, { event: "welcome", protocol: 1 });
  for (const { id, cmd, args, ...more } of commands) {
    assert.deepEqual([typeof id, typeof cmd, more], ["string", "string", {}]);
    assert.ok(!("capture" in args) && !Object.values(args).includes(null), cmd);
  }
});

test("replies may be late, loose or wrong, and a reload may cut one off", async (t) => {
  const page = await studio.open(APP, t);
  await page.evaluate(`
    bridge.socket.send("not JSON");
    bridge.register("list_views", "immediate", () => new Promise((done) => (window.answer = done)));
    bridge.register("debug_clear", "frame_end", () => {});
    bridge.register("get_camera", "immediate", () => "a camera");
    bridge.register("capture_viewport", "immediate", () => { throw new DOMException("tainted", "SecurityError") });
    bridge.register("key", "immediate", () => new Promise(() => location.reload()))`);
  const slow = call("list_views");
  await page.waitForFunction("window.answer");
  const cleared = await call("debug_clear", { capture: true });
  assert.deepEqual([cleared.capture_error, cleared.pictures], ["tainted", []]);
  await page.evaluate(`answer({ current: "last", views: [] })`);
  assert.equal((await slow).current, "last");
  await studio.refused("bad_reply", "get_camera");
  await studio.arrival(async () => {
    assert.equal((await studio.refused("disconnected", "key", { code: "KeyR" })).ran, "unknown");
  });
  near((await call("get_camera")).fov, 50);
});

test("a change for a hidden tab is not left in its queue, and two tabs both stay", async (t) => {
  await studio.open(APP, t);
  const tab = await studio.openHideable(APP, t);
  const { pages } = await call("ohzi_status");
  await tab.hide();
  await sleep(500);
  const late = await studio.refused("timeout", "set_object", { name: "cube", position: [3] });
  assert.equal(late.ran, "no");
  await until(async () => (await call("show_health")).alerts.some((it) => it.code === "frozen"));
  await tab.show();
  near((await studio.look()).find("100").x, 160, 1);
  assert.deepEqual((await call("get_object", { name: "cube" })).position, [0, 0, 0]);
  assert.deepEqual([pages.length, (await call("ohzi_status")).pages], [2, pages]);
});

test("scene.js drives the same app with no bridge", async (t) => {
  await studio.open("ohzi/", t);
  near((await shown("set_object", { name: "cube", position: [0, -1] })).find("100").y, 137, 3);
  near((await shown("key", { code: "Space" })).find("100").y, 100, 1);
  near((await studio.look({ mode: "hires", width: 640, height: 400 })).find("100").x, 320, 1);
  assert.equal((await shown("set_render_mode", { name: "wireframe" })).find("100").count, 0);
  await call("drag", { from: [220, 180], to: [100, 180] });
  assert.ok((await call("get_camera")).position[0] > 3);
  assert.deepEqual((await call("set_camera", { position: [0, 0, 9] })).ignored, ["position"]);
});

test("the port opens at first use, is retried while taken, and admits only known origins", async (t) => {
  const other = createServer();
  const taken = await listening(other);
  t.after(() => other.close());
  const deck = new Deck(t, { OHZI_MCP_PORT: String(taken) });
  mkdirSync(deck.home);
  writeFileSync(join(deck.home, "config.json"), `{"allowed_origins": ["https://studio.example"]}`);
  await deck.start();
  const isListed = async () =>
    (await (await deck.mcp()).listTools()).tools.some(({ name }) => name === "ohzi_status");
  const sceneAlerts = async () =>
    (await deck.call("show_health")).alerts.filter(({ system }) => system === "scene");
  assert.deepEqual([await isListed(), await sceneAlerts()], [false, []]);

  assert.match((await deck.call("ohzi_status")).notes.join(), new RegExp(`${taken} is taken`));
  assert.deepEqual([await isListed(), (await sceneAlerts())[0].code], [true, "port_taken"]);
  other.close();
  await until(async () => (await sceneAlerts()).length === 0);
  await deck.stop();
  await deck.start();
  for (const [port, path] of [
    [taken, "/"],
    [deck.port, "/scene/ws"],
  ]) {
    const origins = [
      "http://localhost:5173",
      "https://studio.example",
      "null",
      "https://a.example",
    ];
    const statuses = [];
    for (const origin of origins) statuses.push(await knock(port, path, origin));
    assert.deepEqual(statuses, [101, 101, 403, 403]);
  }
  assert.match((await deck.call("get_camera")).say, /a\.example was refused/);
});
