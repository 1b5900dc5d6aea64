// Apps that do unusual things keep their picture and their state, and answers about them are true.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { until } from "./support/deck.ts";
import { near, Picture, Studio } from "./support/scene.ts";

const studio = await Studio.start();
after(() => studio.dispose());
const call = (tool, args?) => studio.call(tool, args);

test("a hires capture shows a hand-made projection, and leaves it in place", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate("camera.projectionMatrix.elements[8] = 0.5; draw()");
  const before = await studio.look();
  near(before.find("100").x, 80, 1);
  const hires = await studio.look({ mode: "hires", width: 640, height: 400 });
  assert.equal((await studio.look()).distanceTo(before), 0);
  near(hires.find("100").x, 160, 2);
});

test("reads leave no mark on a canvas that is never cleared", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`window.painter = new THREE.WebGLRenderer({ preserveDrawingBuffer: true });
    painter.setSize(320, 200);
    painter.autoClearColor = false;
    renderer.domElement.replaceWith(painter.domElement);
    Object.assign(scene.getObjectByName("cube").material, { transparent: true, opacity: 0.3 });
    painter.render(scene, camera)`);
  const onPage = async () => new Picture(await page.screenshot());
  const before = await onPage();
  assert.deepEqual((await studio.look()).at(160, 100), before.at(160, 100));
  await call("scene_pick", { x: 160, y: 100 });
  await studio.refused("capture_failed", "capture_viewport", { mode: "hires", width: 640 });
  assert.equal((await onPage()).distanceTo(before), 0);
  await page.evaluate("painter.autoClearColor = true; painter.render(scene, camera)");
  await studio.look({ mode: "hires", width: 640 });
});

test("an old app can still pass its render target to render", async (t) => {
  const page = await studio.open("r128/?demand", t);
  const pixel = await page.evaluate(`const target = new THREE.WebGLRenderTarget(32, 20);
    const pixel = new Uint8Array(4);
    renderer.render(scene, camera, target);
    renderer.readRenderTargetPixels(target, 16, 10, 1, 1, pixel);
    [...pixel]`);
  assert.deepEqual(pixel, [255, 0, 0, 255]);
});

test("aiming a light does not move the object that it follows", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`scene.getObjectByName("lamp").target = scene.getObjectByName("cube"); 0`);
  const aim = { name: "lamp", target: [2, 0, 0], intensity: 1 };
  assert.match((await studio.refused("bad_request", "set_light", aim)).say, /follows cube/);
  assert.deepEqual((await call("get_object", { name: "cube" })).position, [0, 0, 0]);
  assert.equal((await call("set_light", { name: "lamp" })).intensity, 4);
});

test("a change to one axis has lasted, though the app animates another", async (t) => {
  const page = await studio.open("current/", t);
  await page.evaluate(`window.onFrame = () => scene.getObjectByName("cube").position.y += 0.01; 0`);
  const { changed, ignored } = await call("set_object", { name: "cube", position: [2] });
  assert.deepEqual([changed, ignored], [["position"], undefined]);
});

test("a pick finds an instance that has moved, and leaves the app's bounds alone", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`window.swarm = new THREE.InstancedMesh(new THREE.BoxGeometry(), undefined, 1);
    scene.add(Object.assign(swarm, { name: "swarm", frustumCulled: false }));
    swarm.setMatrixAt(0, new THREE.Matrix4().setPosition(3, 2, 0))`);
  const inTheMiddle = async () => (await call("scene_pick", { x: 165, y: 100 })).hits[0].name;
  assert.equal(await inTheMiddle(), "cube");
  await page.evaluate("swarm.setMatrixAt(0, new THREE.Matrix4().setPosition(0, 0, 2))");
  assert.equal(await inTheMiddle(), "swarm");
  assert.deepEqual(await page.evaluate("swarm.boundingSphere.center.toArray()"), [3, 2, 0]);
});

test("depth tells near from far, above a huge floor too", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`const floor = new THREE.Mesh(new THREE.BoxGeometry(200, 1, 200));
    floor.position.y = -4;
    void scene.add(floor)`);
  await call("set_render_mode", { name: "depth" });
  const depth = await studio.look();
  assert.ok(depth.at(160, 100)[1] > depth.at(255, 147)[1] + 10, "the cube is nearer than a twin");
});

test("a drag that runs out of time says where it stopped", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.addInitScript(`{ const { now } = Date; let lost = 0;
    Date.now = () => now() + lost;
    addEventListener("mousedown", () => (lost = 60_000)) }`);
  await studio.arrival(() => page.reload());
  assert.deepEqual((await call("drag", { from: [10, 10], to: [90, 10] })).to, [10, 10]);
});

test("a ResizeObserver's warning does not make an idle app count as frozen", async (t) => {
  const page = await studio.open("current/?demand", t);
  await page.evaluate(`new Promise((warned) => {
    const box = document.body.appendChild(document.createElement("div"));
    const watcher = new ResizeObserver(() => { draw(); box.style.height = "9px" });
    watcher.observe(box);
    addEventListener("error", () => warned(watcher.disconnect()));
  })`);
  await until(async () => (await call("get_performance")).idle);
  assert.equal((await call("get_performance")).stopped_by_error, false);
});

test("during a show, a pattern for names opens no uuid that it happens to fit", async (t) => {
  const page = await studio.open("current/?demand", t);
  const uuid = "c0ffee00-0000-4000-8000-000000000000";
  await page.evaluate(`scene.getObjectByName("ball").uuid = "${uuid}"`);
  const lamp = await call("get_object", { name: "lamp" });
  await call("show_start", { allow: ["object:c*", `object:${lamp.uuid}`] });
  t.after(() => studio.deck.call("show_end", {}, { operator: true }));
  await studio.refused("show_locked", "set_object", { uuid, visible: false });
  await studio.refused("show_locked", "set_material", { uuid, color: "#000000" });
  await call("set_material", { uuid });
  await call("set_light", { uuid: lamp.uuid, intensity: 1 });
  await call("set_object", { name: "cube", visible: false });
});
