// What the start of a show does to pages, and what the watchdog sees of them.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { until } from "./support/deck.ts";
import { Studio } from "./support/scene.ts";

const studio = await Studio.start();
after(() => studio.dispose());
const call = (tool, args?) => studio.call(tool, args);
const operate = (tool, args = {}) => studio.deck.call(tool, args, { operator: true });
const mode = async () => (await call("list_render_modes")).active;

async function alert(code) {
  const { alerts } = await call("show_health");
  return alerts.find((it) => it.system === "scene" && it.code === code)?.say;
}

test("a show starts without helpers, held input or an agent's render mode", async (t) => {
  const page = await studio.open("current/?demand", t);
  t.after(() => operate("show_end"));
  const clean = await studio.look();
  await page.evaluate(`window.heard = [];
    for (const type of ["keyup", "mouseup", "click"]) addEventListener(type, () => heard.push(type))`);
  await call("debug_draw", { shape: "sphere" });
  await call("set_render_mode", { name: "wireframe" });
  await call("key", { code: "KeyW", action: "down" });
  await call("pointer", { x: 5, y: 5, action: "down" });
  assert.equal((await operate("show_start", { allow: ["set_render_mode"] })).notes, undefined);
  assert.equal((await studio.look()).distanceTo(clean), 0);
  assert.deepEqual(await page.evaluate("heard"), ["keyup", "mouseup"]);

  await operate("set_render_mode", { name: "normals" });
  await call("set_render_mode", { name: "depth" });
  await operate("show_start");
  assert.equal(await mode(), "depth");
  await operate("show_end");
  await operate("show_start");
  assert.equal(await mode(), "normals");
});

test("an OHZI app loses its helpers, and its render mode is named", async (t) => {
  await studio.open(`ohzi/?bridge=${(await call("ohzi_status")).port}`, t);
  t.after(() => operate("show_end"));
  await call("debug_draw", { shape: "cube" });
  await call("set_render_mode", { name: "NormalRender" });
  assert.match((await operate("show_start")).notes.join(), /render mode that an agent set/);
  assert.equal((await operate("debug_clear")).removed, 0);
});

test("a page that is not driven is watched, and a loop that ends quietly is frozen", async (t) => {
  const looping = await studio.open("current/", t);
  const number = (await call("ohzi_status")).page;
  const resting = await studio.open("current/?demand", t);
  await operate("show_start");
  t.after(() => operate("show_end"));
  await Promise.all([
    looping.evaluate("new Promise((done) => setTimeout(done, 6000))"),
    resting.evaluate(`new Promise((done) => {
      const dragging = setInterval(() => draw(dispatchEvent(new PointerEvent("pointermove"))), 100);
      setTimeout(() => done(clearInterval(dragging)), 5500);
    })`),
  ]);
  await looping.evaluate("renderer.setAnimationLoop(null)");
  await until(() => alert("frozen"));
  assert.equal(await alert("frozen"), `page ${number}: the app's loop has stopped`);
  await looping.close();
  await until(() => alert("app_disconnected"));
});
