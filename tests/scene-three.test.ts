// /scene.js on each kind of three.js app, checked by pixels and by reading back.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { near, Picture, pictureOf, Studio } from "./support/scene.ts";

const studio = await Studio.start();
after(() => studio.dispose());
const call = (tool, args?) => studio.call(tool, args);
const shown = async (tool, args) => pictureOf(await call(tool, { ...args, capture: true }));

for (const path of [
  "current/",
  "current/?post&demand",
  "r128/",
  "r128/?post&demand",
  "webgpu/",
  "webgpu/?post&demand",
  "webgpu/?post&fallback",
]) {
  test(`sees and drives ${path}`, async (t) => {
    const page = await studio.open(path, t);
    const { app } = await call("ohzi_status");
    t.diagnostic(`r${app.three_version}, ${app.renderer}`);
    assert.equal(app.three_version === "128", path.startsWith("r128"));
    // Post-processing turns the red cube blue.
    const CUBE = path.includes("post") ? "001" : "100";
    const start = await studio.look();
    near([start.find(CUBE).x, start.find(CUBE).y], [160, 100], 1);
    const { root, counts } = await call("inspect_scene");
    assert.deepEqual(
      root.children.map(({ name }) => name),
      ["cube", "ball", "twins", "lamp"],
    );
    assert.deepEqual(counts, { total: 7, meshes: 4, returned: 7 });
    assert.ok((await call("get_performance")).draw_calls >= 4);

    const hires = await call("capture_viewport", { mode: "hires", width: 1000, height: 500 });
    const large = new Picture(readFileSync(hires.file)).find(CUBE);
    near([large.x, large.y], [500, 250], 1);
    near(large.count / start.find(CUBE).count, 2.5 ** 2, 0.5);
    assert.equal((await studio.look()).distanceTo(start), 0, "hires leaves nothing behind");

    const normals = await shown("set_render_mode", { name: "Normals" });
    assert.equal(normals.find("010").count, 0);
    assert.equal(Math.max(...normals.at(160, 100)), normals.at(160, 100)[CUBE === "100" ? 2 : 0]);
    assert.ok(normals.at(160, 100)[1] > 100, "a face towards the camera is half green");
    const wires = (await shown("set_render_mode", { name: "wireframe" })).find("111").count;
    const depth = await shown("set_render_mode", { name: "depth" });
    assert.ok(wires > 300 && depth.find(CUBE).count === 0);
    assert.ok(depth.at(160, 100)[1] > depth.at(255, 147)[1] + 15, "the cube is nearer than a twin");
    assert.equal((await shown("set_render_mode", { name: "default" })).distanceTo(start), 0);

    const { hits, color } = await call("scene_pick", { x: 160, y: 100 });
    assert.equal(color, CUBE === "100" ? "#ff0000" : "#0000ff");
    assert.deepEqual([hits.length, hits[0].name, hits[0].normal], [1, "cube", [0, 0, 1]]);
    near(hits[0].point, [0, 0, 0.5]);

    const marked = await shown("debug_draw", { shape: "cube", position: [2, 1, 0], color: "cyan" });
    near([marked.find("011").x, marked.find("011").y], [233, 64], 5);
    assert.ok(new Picture(await page.screenshot()).find("011").count > 100, "the page shows it");
    assert.equal((await shown("debug_clear", {})).distanceTo(start), 0);
    assert.equal(new Picture(await page.screenshot()).find("011").count, 0);

    const moved = await shown("set_object", { name: "cube", position: [0, 1] });
    near(moved.find(CUBE).y, 63, 3);
    assert.deepEqual((await call("get_object", { name: "cube" })).position, [0, 1, 0]);
    near(new Picture(await page.screenshot()).find(CUBE).y, 63, 3);

    const lit = await shown("set_light", { name: "lamp", color: "f0f" });
    assert.ok(start.find("010").count > 300 && lit.find("101").count > 300);
    const painted = await shown("set_material", { name: "cube", color: "#00ff00" });
    near(painted.find("010").y, 63, 3);

    const dragged = await shown("drag", { from: [160, 180], to: [110, 180], duration_ms: 40 });
    const { controller, position } = await call("get_camera");
    near(controller.orientation, 90, 1);
    near(position, [6, 0, 0], 0.1);
    assert.ok(dragged.distanceTo(painted) > 1);
    await call("scroll", { delta: -200, x: 160, y: 100 });
    assert.ok((await call("get_camera")).controller.distance < 5.9);

    const placed = await call("set_camera", { tilt: 30, orientation: 0, distance: 8, fov: 40 });
    near(placed.position, [0, 4, 6.9282]);
    assert.deepEqual(placed.changed, ["tilt", "orientation", "distance", "fov"]);
    const ball = (await shown("frame_object", { name: "ball" })).find("101");
    near([ball.x, ball.y], [160, 100], 12);
    assert.ok(ball.count > 5000, `${ball.count}`);
    assert.deepEqual((await call("get_console", { level: "error" })).entries, []);
  });
}

test("a redrawn frame is the app's own, with an effect that reuses its materials", async (t) => {
  const page = await studio.open("current/?post&bloom&demand", t);
  await call("set_object", { name: "cube", position: [1, 1, 0] });
  const redrawn = await studio.look();
  await page.evaluate("draw()");
  const own = new Picture(await page.locator("canvas").screenshot());
  assert.ok(own.at(230, 60)[2] > 0, "it glows");
  assert.equal(redrawn.distanceTo(own), 0);
});

test("a capture is scaled as asked, over whatever shows through the canvas", async (t) => {
  for (const [path, corner] of [
    ["current/", [0, 0, 0]],
    ["current/?clear", [255, 255, 0]],
  ]) {
    const page = await studio.open(path, t);
    await page.evaluate(`document.body.style.background = "yellow"`);
    const answer = await call("capture_viewport", { max_size: 160 });
    assert.deepEqual([answer.height, answer.scaled_from], [100, { width: 320, height: 200 }]);
    const ball = pictureOf(answer).find("010");
    near([ball.x, ball.y], [44, 32], 2);
    assert.deepEqual(pictureOf(answer).at(0, 0), corner);
  }
});

for (const path of ["current/?bare", "r128/?bare&ortho&demand"]) {
  test(`moves a camera that has no controls, in ${path}`, async (t) => {
    await studio.open(path, t);
    const camera = await call("set_camera", { orientation: 90, target: [0, 0, 1] });
    assert.equal(camera.controller, undefined);
    near(camera.position, [6, 0, 1]);
    assert.ok((await studio.look()).find("100").x > 190);
    const sizes = [];
    for (const zoom of [0.5, 0.9]) {
      assert.deepEqual((await call("set_camera", { zoom })).changed, ["zoom"]);
      sizes.push((await studio.look()).find("100").count);
    }
    assert.ok(sizes[1] > 4 * sizes[0], `${sizes}`);
    await call("set_camera", { position: [0, 0, 7], target: [0, 0, 0] });
    const ball = (await shown("frame_object", { name: "ball" })).find("010");
    near([ball.x, ball.y], [160, 100], 3);
    assert.equal((await call("scene_pick", { x: 0, y: 0, space: "ndc" })).hits[0].name, "ball");
    const wide = (await studio.look({ mode: "hires", width: 900, height: 400 })).find("010");
    near(wide.count / ball.count, 4, 0.2);
  });
}

test("reaches an app in a frame from another origin", async (t) => {
  await studio.open("current/?framed", t);
  const { pages } = await call("ohzi_status");
  assert.deepEqual(
    pages.map(({ url }) => url),
    [studio.url("current/", "localhost")],
  );
  await call("drag", { from: [160, 180], to: [110, 180], duration_ms: 0 });
  near((await call("get_camera")).controller.orientation, 90, 1);
  near((await studio.look()).find("100").x, 160, 2);
});
