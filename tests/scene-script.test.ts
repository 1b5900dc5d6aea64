// What /scene.js does at the edges: odd scenes, the app's own API, and pages that come and go.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { after, test } from "node:test";
import { until } from "./support/deck.ts";
import { near, pictureOf, Studio } from "./support/scene.ts";

const studio = await Studio.start();
after(() => studio.dispose());
const call = (tool, args?) => studio.call(tool, args);
const shown = async (tool, args) => pictureOf(await call(tool, { ...args, capture: true }));
const positionOfCube = async () => (await call("get_object", { name: "cube" })).position;

test("a crowded scene is cut off and says so, and a filter reaches into it", async (t) => {
  await studio.open("current/?crowd=5000&demand", t);
  const all = await call("inspect_scene", { max_nodes: 60 });
  assert.deepEqual([all.counts.total, all.counts.returned, all.truncated], [5007, 60, true]);
  assert.equal(all.root.children.length, 54, "every top-level object comes before any child");
  assert.match(all.notes[0], /max_nodes 60/);
  const { root, truncated } = await call("inspect_scene", { filter: "SEAT 49-99" });
  assert.deepEqual([root.children[0].children[0].name, truncated], ["seat 49-99", false]);
  await studio.refused("not_found", "get_object", { name: "Cube" });
  await studio.refused("bad_arguments", "get_object", { name: "" });
});

test("odd objects can be read, picked, framed and moved", async (t) => {
  const page = await studio.open("r128/?demand", t);
  await page.evaluate(`
    const material = new THREE.MeshBasicMaterial({ color: 0xffff00 });
    const many = new THREE.InstancedMesh(new THREE.BoxGeometry(0.5, 0.5, 0.5), material, 2);
    [1, 2].forEach((x, at) => many.setMatrixAt(at, new THREE.Matrix4().setPosition(x, 2, 0)));
    const sprite = new THREE.Sprite();
    sprite.position.set(0, -2, 0);
    const lost = new THREE.Group();
    lost.position.x = NaN;
    scene.add(Object.assign(many, { name: "many" }), Object.assign(sprite, { name: "sprite" }));
    scene.add(Object.assign(lost, { name: "half \\ud83d \\\\ud83d" }));
    scene.getObjectByName("cube").matrixAutoUpdate = false`);
  const { bounds } = await call("get_object", { name: "many" });
  assert.deepEqual(bounds, { min: [0.75, 1.75, -0.25], max: [2.25, 2.25, 0.25] });
  const [instance] = (await call("scene_pick", { x: 231, y: 28 })).hits;
  assert.deepEqual([instance.name, instance.instance], ["many", 1]);
  assert.equal((await call("scene_pick", { x: 165, y: 170 })).hits[0].name, "sprite");
  assert.deepEqual((await call("scene_pick", { x: 5, y: 5 })).hits, []);
  await studio.refused("bad_request", "scene_pick", { x: 321, y: 5 });
  const lost = (await call("inspect_scene")).root.children.at(-1);
  assert.deepEqual([lost.name, lost.position], ["half \ufffd \\ud83d", [null, 0, 0]]);
  assert.ok((await shown("set_object", { name: "cube", position: [2] })).find("100").x > 220);
});

test("says what the app or its controls overrode", async (t) => {
  const page = await studio.open("current/", t);
  await page.evaluate(`controls.maxDistance = 7; controls.enableDamping = true;
    window.onFrame = () => { scene.getObjectByName("cube").rotation.y = 0 }; 0`);
  const set = await call("set_object", { name: "cube", rotation: [0, 1], scale: [2] });
  assert.deepEqual([set.changed, set.ignored, set.rotation], [["scale"], ["rotation"], [0, 0, 0]]);
  await call("drag", { from: [160, 180], to: [60, 180], duration_ms: 0 });
  const camera = await call("set_camera", { orientation: 20, distance: 50, azimuth: 5 });
  assert.deepEqual([camera.changed, camera.ignored], [["orientation"], ["azimuth", "distance"]]);
  near(camera.controller.distance, 7);
  await page.evaluate("controls.autoRotate = true");
  assert.equal((await call("set_camera", { tilt: 10 })).moving, true);
});

test("materials and lights say what is shared and what they lack", async (t) => {
  await studio.open("current/?demand", t);
  const left = await call("set_material", {
    name: "left",
    opacity: 0.25,
    roughness: 1,
    capture: true,
  });
  assert.deepEqual([left.changed, left.shared], [["opacity", "transparent"], true]);
  assert.match(left.notes.join(), /roughness.*share/);
  assert.equal(pictureOf(left).find("001").count, 0);
  const group = await call("set_material", { name: "twins" });
  assert.deepEqual([group.meshes, group.shared, group.materials[0].opacity], [2, false, 0.25]);
  const lamp = await call("set_light", {
    name: "lamp",
    target: [0, 0, 9],
    angle: 1,
    capture: true,
  });
  assert.deepEqual([lamp.changed, lamp.notes], [["target"], ["A DirectionalLight has no angle."]]);
  assert.ok(pictureOf(lamp).find("010").count < 20, "the ball is lit from behind");
  await studio.refused("bad_request", "set_light", { name: "cube", intensity: 1 });
  await studio.refused("bad_arguments", "set_material", { name: "cube", color: "reddish" });
});

test("every helper appears, follows the camera, and goes by its id", async (t) => {
  await studio.open("current/", t);
  const others = { object: { name: "cube" }, text: "<b>Here</b>", color: 0xffff00 };
  for (const shape of ["sphere", "plane", "math_sphere", "bounding_box", "label", "sdf_text"]) {
    const drawn = await call("debug_draw", { shape, ...others, capture: true });
    const { count, x, y } = pictureOf(drawn).find("110");
    assert.ok(count > 50, shape);
    near([x, y], [160, 100], 5);
    assert.equal((await shown("debug_clear", { id: drawn.id })).find("110").count, 0);
  }
  await call("debug_draw", { shape: "label", ...others });
  assert.ok((await shown("set_camera", { target: [2, 0, 0] })).find("110").x < 100);
  const behind = await shown("set_camera", { position: [0, 0, 3], target: [0, 0, 9] });
  assert.equal(behind.find("110").count, 0);
  assert.equal((await call("inspect_scene")).counts.total, 7);
  await studio.refused("bad_request", "debug_draw", { shape: "cube", color: "nope" });
  await studio.refused("bad_arguments", "debug_draw", { shape: "label" });
});

test("input arrives as a person's would, a frame apart", async (t) => {
  const page = await studio.open("current/", t);
  await page.evaluate(`window.heard = []; let frame = 0; window.onFrame = () => frame++;
    renderer.domElement.style.margin = "30px";
    for (const type of ["keydown", "keyup", "mousedown", "click", "contextmenu"])
      addEventListener(type, (it) => heard.push([frame, type, it.key ?? it.offsetX, it.keyCode, it.shiftKey]))`);
  await call("key", { code: "ShiftLeft", action: "down" });
  await call("key", { code: "KeyW", hold_ms: 0 });
  await call("key", { code: "ShiftLeft", action: "up" });
  assert.deepEqual((await call("pointer", { x: 0, y: 0, space: "ndc" })).at, [190, 130]);
  await call("pointer", { x: 5, y: 5, button: "right" });
  const heard = await page.evaluate("heard");
  assert.deepEqual(
    heard.map((event) => event.slice(1).join()),
    [
      ...["keydown,Shift,16,true", "keydown,W,87,true", "keyup,W,87,true", "keyup,Shift,16,false"],
      ...["mousedown,160,,false", "click,160,,false", "mousedown,5,,false", "contextmenu,5,,false"],
    ],
  );
  assert.ok(heard[2][0] > heard[1][0]);
});

test("an app registers its own views and modes", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`
    deckScene.registerView({ name: "side", url: "#side", enter: () => camera.position.x = 2 });
    deckScene.registerMode({ name: "Fog", options: ["thick"],
      enter: ({ thick }) => scene.fog = new THREE.Fog(0x00ffff, 0, thick ? 1 : 500),
      exit: () => scene.fog = null });
    deckScene.registerMode({ name: "broken", enter() { throw new Error("no such pass") } })`);
  assert.ok((await shown("go_to_view", { name: "side" })).find("100").x < 100);
  assert.match(page.url(), /#side$/);
  assert.deepEqual((await call("list_views")).views, [
    { name: "side", url: "#side", current: true },
  ]);
  const foggy = await shown("set_render_mode", { name: "fog", options: { thick: true } });
  assert.ok(foggy.find("011").count > 1000);
  assert.equal((await call("list_render_modes")).active, "Fog");
  await studio.refused("bad_request", "set_render_mode", { name: "fog", options: { thin: true } });
  await studio.refused("unknown_render_mode", "set_render_mode", { name: "x-ray" });
  const { say } = await studio.refused("handler_failed", "set_render_mode", { name: "broken" });
  assert.equal(say, "no such pass");
  assert.equal((await studio.look()).find("011").count, 0);
});

test("an app can say which scene is its main one, and how to draw", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`const other = new THREE.Scene();
    other.add(scene.getObjectByName("cube"));
    deckScene.use({ scene: other, render: () => renderer.render(other, camera) })`);
  assert.equal((await call("inspect_scene")).counts.total, 2);
  const picture = await studio.look();
  near(picture.find("100").x, 160, 1);
  assert.equal(picture.find("001").count, 0);
});

test("the console and a diff carry on across a reload", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`for (let n = 0; n < 250; n++) console.log(n, scene);
    setTimeout(() => nothing()); Promise.reject(new Error("late")); 0`);
  await until(async () => (await call("get_console", { level: "error" })).entries.length === 2);
  const { entries, dropped } = await call("get_console", { limit: 3 });
  assert.match(
    entries.map(({ message }) => message).join(),
    /^249 Scene \{(?=[^]*Unhandled Error: late)[^]*nothing is not/,
  );
  assert.ok(dropped >= 52);
  const since = entries[2].seq;
  assert.deepEqual((await call("get_console", { since })).entries, []);

  await call("scene_mark");
  await call("set_light", { name: "lamp", intensity: 2 });
  await call("set_material", { name: "cube", color: "#123456" });
  await page.evaluate(
    `scene.getObjectByName("ball").removeFromParent(); scene.add(new THREE.Group()); 0`,
  );
  const diff = await call("scene_diff");
  assert.deepEqual(
    diff.changed.map(({ changes }) => changes),
    [{ color: { from: "#ff0000", to: "#123456" } }, { intensity: { from: 4, to: 2 } }],
  );
  assert.deepEqual([diff.added[0].type, diff.removed[0].name], ["Group", "ball"]);

  await studio.arrival(() => page.reload());
  await page.evaluate(`console.warn("fresh")`);
  const fresh = await call("get_console", { since });
  assert.deepEqual([fresh.restarted, fresh.entries.at(-1).message], [true, "fresh"]);
  await call("set_camera", { fov: 30 });
  const reloaded = await call("scene_diff");
  assert.deepEqual(reloaded.counts, { added: 0, removed: 0, changed: 1 });
  assert.deepEqual(reloaded.changed[0].changes, { fov: { from: 50, to: 30 } });
});

test("a reload in mid-command is reported, and the next call waits for the new page", async (t) => {
  await studio.open("r128/?demand", t);
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`addEventListener("mousedown", () => setTimeout(() => location.reload()))`);
  const began = Date.now();
  const cut = await studio.refused("disconnected", "pointer", { x: 5, y: 5, hold_ms: 9000 });
  assert.equal(cut.ran, "started");
  const { title } = (await call("ohzi_status")).app;
  assert.ok(title === "current" || Date.now() - began >= 2000, "only a slow reload is passed over");
  await studio.arrival(async () => {});
});

test("two tabs stay connected, and the newest is driven unless another is selected", async (t) => {
  const older = await studio.open("r128/?demand", t);
  await studio.open("current/?demand", t);
  await call("set_object", { name: "cube", position: [1] });
  const { pages } = await call("ohzi_status");
  await call("scene_select", { page: pages[0].page });
  assert.deepEqual(await positionOfCube(), [0, 0, 0]);
  await call("set_object", { name: "cube", position: [2] });
  assert.equal(await older.evaluate(`scene.getObjectByName("cube").position.x`), 2);
  await studio.refused("not_found", "scene_select", { page: 999 });
  await call("scene_select");
  assert.deepEqual(await positionOfCube(), [1, 0, 0]);
  assert.deepEqual((await call("ohzi_status")).pages, pages);
});

test("a hidden tab is still changed and captured", async (t) => {
  const tab = await studio.openHideable("current/?post", t);
  await tab.hide();
  await until(async () => (await call("get_performance")).hidden);
  near((await shown("set_object", { name: "cube", position: [0, 1] })).find("001").y, 63, 3);
  near((await call("set_camera", { orientation: 90 })).position, [6, 0, 0]);
});

test("a command that timed out never runs", async (t) => {
  const page = await studio.open("current/?demand", t);
  // A synchronous request stops the page until it is answered.
  const requests = new EventEmitter();
  await page.route("**/stall", (route) => requests.emit("stalled", route));
  const busy = page.evaluate(`const request = new XMLHttpRequest();
    request.open("GET", "stall", false); request.send()`);
  const [route] = await once(requests, "stalled");
  const late = await studio.refused("timeout", "set_object", { name: "cube", position: [3] });
  assert.equal(late.ran, "no");
  await route.fulfill();
  await busy;
  assert.deepEqual(await positionOfCube(), [0, 0, 0]);
});

test("a show limits agents to the objects that it names, and is watched and journalled", async (t) => {
  const page = await studio.open("current/", t);
  const { uuid } = await call("get_object", { name: "ball" });
  await call("show_start", { allow: ["object:cube", "object:left"] });
  t.after(() => studio.deck.call("show_end", {}, { operator: true }));
  await call("set_object", { name: "cube", position: [1], capture: true });
  await call("set_material", { name: "cube", color: "#ffffff" });
  await call("set_material", { name: "ball" });
  for (const [tool, args] of [
    ["set_object", { name: "ball", visible: false }],
    ["set_object", { name: "cube", uuid, visible: false }],
    ["set_material", { name: "left", color: "#ffffff" }],
    ["set_light", { name: "lamp", intensity: 0 }],
    ["set_camera", { tilt: 5 }],
    ["key", { code: "Space" }],
    ["debug_draw", { shape: "cube" }],
    ["capture_viewport", { mode: "hires" }],
  ])
    await studio.refused("show_locked", tool, args);
  const picture = await studio.look();
  assert.ok(picture.find("010").count > 300 && picture.find("001").count > 1000);
  const { entries } = await call("show_journal", { tool: "set_object", limit: 3 });
  assert.equal(entries.filter(({ outcome }) => outcome === "ok").length, 1);

  const alerts = async () =>
    (await call("show_health")).alerts.filter((it) => it.system === "scene").map((it) => it.code);
  await until(async () => (await call("show_health")).systems.scene.fps > 0);
  await page.evaluate("window.onFrame = () => nothing(); 0");
  await until(async () => (await alerts()).includes("frozen"));
  await page.evaluate("renderer.forceContextLoss()");
  await until(async () => (await alerts()).includes("context_lost"));
  await page.close();
  await until(async () => (await alerts()).includes("app_disconnected"));
});
