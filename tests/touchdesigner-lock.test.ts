// Safe mode and the show lock: in the deck, and inside TouchDesigner against files dropped by hand.

import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Deck, until } from "./support/deck.ts";
import { level, Rig } from "./support/touchdesigner.ts";

const [master, fx1, noise] = ["master", "fx1", "noise1"].map((name) => `/project1/${name}`);
const set = (path: string, name: string, value: unknown) => ({ path, name, value });
const step = (method: string, params: object = {}) => ({ method, params });
const batch = (...operations: object[]) => step("batch.execute", { operations });
const CHANGES = "len(sim.undo_steps), sim.changes_outside_blocks, sim.pulses, root.time.play";

test("safe mode hides three tools, and closes the indirect routes", async (t) => {
  const rig = await Rig.start(t);
  const { tools } = await rig.ok("list_tools", { toolset: "touchdesigner" });
  assert.equal(tools.length, 70);
  const before = await rig.td.run(CHANGES);
  const remove = step("node.delete", { path: noise });
  for (const [tool, args] of [
    ["node_delete", remove.params],
    ["project_save", {}],
    ["bridge_router_call", remove],
    ["bridge_send", { action: "python", code: "root.time.play = False" }],
    ["batch_execute", batch(step("timeline.pause"), batch(batch(remove))).params],
  ] as const) {
    await rig.refused("safe_mode", tool, args);
  }
  for (const expression of [
    `op('${noise}').destroy()`,
    `op('${master}').par.Flash.pulse()`,
    "op('/hydra_deck/loader').module",
    "root.__class__",
    "[0 for root.time.play in [0]]",
    "(x := 1)",
    "f'{root}'",
    "9**9**9",
    "'a' * 999999999",
    "'%999999999d' % 1",
    "max([1], key=len)",
    "False and exec('1')",
    "1+".repeat(300) + "1",
  ]) {
    await rig.refused("not_read_only", "measure_verify", { expression });
  }
  assert.deepEqual(await rig.td.run(CHANGES), before);

  await rig.td.run("level.par.opacity.password = True");
  for (const way of [".opacity", ".opacity.val", "['opacity']"])
    await rig.refused("not_read_only", "measure_verify", {
      expression: `op('${level}').par${way}`,
    });
});

test("during a show", async (t) => {
  const rig = await Rig.start(t, { safe_mode: false });
  const { td } = rig;
  await td.run(`
p.op('fx1').create(baseCOMP, 'inner').appendCustomPage('Look').appendFloat('Mix')
p.op('fx2').par.Mix.bindExpr = "op('master').par.Mix"; p.op('fx2').par.Mix.mode = ParMode.BIND
page = p.op('master').appendCustomPage('Menus')
for name, entries in (('Blend', ['add', 'over', 'xor']), ('Bits', ['8', '16', '32'])):
    menu, = page.appendMenu(name); menu.menuNames = menu.menuLabels = entries`);
  const allow = [
    `${master}:Opacity=0..1`,
    `${master}:Flash`,
    `${master}:Blend=0..1`,
    `${master}:Bits=8..16`,
    `${master}:Clip=0..1`,
    "/project1/fx*:*",
    `${noise}:tz`,
    "layout_set_position",
    "node_delete",
  ];
  const started = await rig.ok("bridge_set_mode", { mode: "show", allow });

  await t.test("TouchDesigner has confirmed it, and says what the patterns open", () => {
    assert.equal(started.touchdesigner.mode, "show");
    assert.deepEqual(started.matches["/project1/fx*:*"], [
      `${fx1}:Opacity`,
      `${fx1}:Mix`,
      "/project1/fx2:Opacity",
      "/project1/fx2:Mix",
    ]);
    assert.deepEqual(started.matches[`${master}:Clip=0..1`], []);
  });

  await t.test("a range opens a menu's entries by their place, or by their number", async () => {
    await rig.ok("par_set", set(master, "Blend", 0));
    await rig.ok("par_set", { path: master, values: { Blend: "over", Bits: "16" } });
    for (const [name, value] of [
      ["Blend", "xor"],
      ["Blend", 2],
      ["Bits", "32"],
      ["Opacity", "2"],
      ["Clip", "a.mov"],
    ])
      await rig.refused("show_locked", "par_set", set(master, name, value));
    assert.deepEqual(
      [await td.value(master, "Blend"), await td.value(master, "Bits")],
      ["over", "16"],
    );
  });

  await t.test(
    "the operator is not locked, and nobody else can pass for the operator",
    async () => {
      assert.ok((await rig.operate("par_set", set(master, "Mix", 0.5))).ok);
      const pause = batch(step("timeline.pause"), step("timeline.play")).params;
      assert.ok((await rig.operate("batch_execute", pause)).ok);
      assert.equal(await td.value(master, "Mix"), 0.5);
      for (const pass of ["", true, rig.read("mode.json").pass_sha256])
        assert.equal((await rig.byHand("timeline.pause", {}, { pass })).error, "show_locked");
    },
  );

  await t.test("what the rules name passes, from the deck and by hand", async () => {
    await rig.ok("par_set", set(master, "Opacity", 0.5));
    await rig.ok("par_pulse", { path: master, name: "Flash" });
    await rig.ok("batch_execute", batch(step("par.set", set(fx1, "Mix", 3))).params);
    await rig.ok("layout_set_position", { path: noise, x: 1, y: 2 });
    assert.ok((await rig.byHand("par.set", set(fx1, "Opacity", 0.25))).ok);
    assert.deepEqual(
      [
        await td.value(master, "Opacity"),
        await td.value(fx1, "Mix"),
        await td.value(fx1, "Opacity"),
      ],
      [0.5, 3, 0.25],
    );
    assert.equal((await rig.ok("render_screenshot", { path: noise })).pictures.length, 1);
    await rig.ok("node_errors_deep");
  });

  const forbidden = [
    step("par.set", set(master, "Mix", 1)),
    step("par.set", set(master, "Opacity", 100)),
    step("par.set", set(`${fx1}/inner`, "Mix", 1)),
    step("par.set", set(fx1, "Clip", "other.mov")),
    step("par.set", set("/project1/fx2", "Mix", 1)),
    step("par.set", set(noise, "tz", 1)),
    step("par.set", { ...set(master, "Opacity", 1), values: { Mix: 1 } }),
    step("par.pulse", { path: fx1, name: "Flash" }),
    step("par.set_expression", { path: master, name: "Opacity", expression: "1" }),
    step("connection.delete", { target: "/project1/out1" }),
    step("node.create", { parent: "/project1", type: "nullTOP" }),
    step("node.delete", { path: noise }),
    step("node.clear_script_errors", { path: noise }),
    step("render.screenshot", { path: noise, file: "a.png" }),
    step("script.exec", { code: "root.time.play = False" }),
    step("project.save"),
    batch(step("par.set", set(fx1, "Mix", 9)), batch(step("timeline.pause"))),
  ];

  await t.test("the rest is refused through each route", async () => {
    const before = await td.run(CHANGES);
    for (const operation of forbidden) {
      await rig.refused("show_locked", operation.method.replace(".", "_"), operation.params);
      await rig.refused("show_locked", "bridge_router_call", operation);
      await rig.refused("show_locked", "batch_execute", batch(operation).params);
    }
    for (const tool of ["save_increment", "restore", "ensure_alive"]) {
      await rig.refused("show_locked", `bridge_${tool}`);
    }
    await rig.refused("show_locked", "project_snapshot");
    await rig.refused("show_locked", "bridge_set_mode", { mode: "prep", confirm: "END SHOW" });
    assert.ok(!(await rig.call("bridge_set_mode", { mode: "show", allow: ["/*/*:*"] })).ok);
    assert.deepEqual(await td.run(CHANGES), before);
  });

  await t.test("TouchDesigner refuses it too, with no deck running", async () => {
    await rig.deck.stop();
    const before = await td.run(CHANGES);
    for (const { method, params } of [...forbidden, step("project.save_new", { file: "b.toe" })]) {
      const { error, refused_by } = await rig.byHand(method, params);
      assert.deepEqual([error, refused_by], ["show_locked", "touchdesigner"], method);
    }
    const id = String(await td.run(`op('${master}').id`));
    for (const path of [
      "/project1/fx1/../master",
      "/project1/fx1 /project1/master",
      "/project1/[fm]*",
      id,
    ]) {
      assert.equal((await rig.byHand("par.set", set(path, "Mix", 1))).error, "bad_path");
    }
    assert.equal(
      (await rig.byHand("par.set", { ...set(fx1, "Mix", 1), expr: "1" })).error,
      "bad_arguments",
    );
    assert.equal((await rig.byHand("node.destroy", { path: noise })).error, "unknown_method");
    const notANumber = rig.command("par.set", set(fx1, "Mix", "?")).replace('"?"', "NaN");
    assert.equal((await rig.result(rig.drop(notANumber))).error, "bad_value");
    assert.deepEqual(await td.run(CHANGES), before);
  });

  await t.test("a mode file that is edited, old, torn or gone opens nothing", async () => {
    const [path, mode] = [join(rig.folder, "mode.json"), rig.read("mode.json")];
    for (const content of [
      JSON.stringify({ ...mode, methods: ["timeline.pause"] }),
      JSON.stringify({ ...mode, mode: "prep" }),
      JSON.stringify({ ...mode, mode: "prep", epoch: mode.epoch + 1, version: 2 }),
      '{"version": 1, "mode": "pr',
      "[]",
    ]) {
      writeFileSync(path, content);
      assert.equal((await rig.byHand("timeline.pause")).error, "show_locked", content);
    }
    rmSync(path);
    assert.equal((await rig.byHand("par.set", set(fx1, "Mix", 1))).error, "show_locked");
    assert.ok((await rig.byHand("par.get", { path: fx1, name: "Mix" })).ok);
    await rig.deck.start();
    await rig.ok("par_set", set(fx1, "Mix", 1));
  });

  await t.test("another deck on the same folder does not end it", async (t) => {
    const other = await Deck.start(t, { TOUCHBRIDGE_DIR: rig.folder });
    for (const operator of [false, true])
      assert.equal((await other.call("timeline_pause", {}, { operator })).error, "show_locked");
    const { alerts } = await other.call("bridge_health");
    assert.ok(alerts.some((alert) => alert.code === "lock_not_shared"));
  });

  await t.test("it survives a restart of TouchDesigner, until the operator ends it", async () => {
    await td.kill();
    rig.td = rig.open(rig.file("Fête set.1.toe"));
    await until(() => rig.read("status.json").pid === rig.td.pid);
    assert.equal((await rig.byHand("timeline.pause")).error, "show_locked");
    assert.equal((await rig.operate("show_end")).notes, undefined);
    assert.ok((await rig.byHand("timeline.play")).ok);
  });

  await t.test("a command that was queued before a show does not run in it", async () => {
    rig.td.signal("SIGSTOP");
    const name = rig.drop(rig.command("timeline.pause"));
    assert.match((await rig.operate("show_start")).notes.join(), /has not confirmed show mode/);
    rig.td.signal("SIGCONT");
    assert.equal((await rig.result(name)).error, "show_locked");
    await rig.operate("show_end");
  });

  await t.test("a batch that a show overtakes stops there", async () => {
    const slow = step("script.exec", { code: "import time; time.sleep(1)" });
    const running = rig.call("batch_execute", batch(slow, step("timeline.pause")).params);
    await rig.reach("busy");
    await rig.operate("show_start");
    const { results } = await running;
    assert.deepEqual(
      results.map((it) => it.error),
      [undefined, "show_locked"],
    );
  });
});
