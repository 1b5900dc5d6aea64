// The tools that work on many operators, and on files.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { TestContext } from "node:test";
import { PNG } from "pngjs";
import { colour, level, noise, out, type Rig } from "../support/touchdesigner.ts";

export async function projects(t: TestContext, rig: Rig, ok: Rig["ok"]): Promise<void> {
  const { td } = rig;
  const refused = rig.refused.bind(rig);

  await t.test("batches and calls by method", async () => {
    const set = (value) => ({ method: "par.set", params: { path: level, name: "invert", value } });
    const nested = { method: "batch.execute", params: { operations: [set(2)] } };
    const look = { method: "data.top", params: { path: out, picture: true } };
    const done = await ok("batch_execute", { operations: [set(1), nested, look, set(3)] });
    assert.deepEqual(
      done.results.map((it) => it.changed?.[0].previous.value),
      [0, 1, undefined, 2],
    );
    assert.equal(done.pictures.length, 1);
    const failed = await refused("step_failed", "batch_execute", {
      operations: [set(4), set("x"), set(5)],
    });
    assert.deepEqual([failed.step, await td.value(level, "invert")], [1, 4]);
    await refused("step_failed", "batch_execute", {
      operations: [set("x"), set(6)],
      stop_on_error: false,
    });
    await refused("unknown_method", "batch_execute", {
      operations: [set(7), { method: "hydra.hush" }],
    });
    const got = await ok("bridge_router_call", {
      method: "par.get",
      params: { path: level, name: "invert" },
    });
    assert.equal(got.value, 6);
  });

  await t.test("a network is built, exported and built again", async () => {
    const custom = [
      { name: "Gain", default: 0.5, min: 0 },
      { name: "Look", style: "Menu", menu: { a: "A", b: "B" }, default: "b" },
    ];
    const children = [
      {
        name: "mix",
        type: "compositeTOP",
        inputs: ["source", "trail"],
        parameters: { operand: "add" },
      },
      { name: "source", type: "noiseTOP", expressions: { amp: "parent().par.Gain" } },
      {
        name: "trail",
        type: "feedbackTOP",
        inputs: ["source"],
        parameters: { top: "mix" },
        flags: { bypass: true },
      },
      {
        name: "geo",
        type: "geometryCOMP",
        children: [{ name: "notes", type: "tableDAT", rows: [["é", 1]] }],
      },
    ];
    const steps = await td.run("len(sim.undo_steps)");
    await ok("network_build", {
      parent: "/project1/fx1",
      nodes: [{ name: "loop", type: "baseCOMP", custom, children }],
    });
    assert.deepEqual(await td.run(`sim.undo_steps[${steps}:]`), ["hydra-deck: network.build"]);
    assert.equal(await td.value("/project1/fx1/loop/source", "amp"), 0.5);
    const { nodes } = await ok("network_export", { path: "/project1/fx1" });
    assert.deepEqual(nodes[0].children[0].inputs, ["source", "trail"]);
    assert.deepEqual(
      nodes[0].children[3].children.map((it) => it.rows),
      [[["é", "1"]]],
    );
    await ok("network_build", { parent: "/project1/fx2", nodes });
    assert.deepEqual((await ok("network_export", { path: "/project1/fx2" })).nodes, nodes);

    await refused("name_taken", "network_build", { parent: "/project1/fx2", nodes });
    const broken = [children[1], { ...children[2], parameters: { top: "nowhere" } }];
    await refused("bad_value", "network_build", { parent: "/project1/master", nodes: broken });
    assert.equal(await td.run("op('/project1/master').numChildren"), 0);
  });

  await t.test("each write is one undo step, and a read is none", async () => {
    const counts = () => td.run("len(sim.undo_steps), sim.changes_outside_blocks");
    const [steps, outside] = await counts();
    await ok("node_create", {
      parent: "/project1",
      type: "levelTOP",
      parameters: { opacity: 0.5 },
    });
    await ok("par_set", { path: noise, values: { tx: 1, seed: 2 } });
    await ok("node_errors_deep");
    assert.deepEqual(await counts(), [steps + 2, outside]);
  });

  await t.test("exports never overwrite, and imports keep to their roots", async () => {
    const { file } = await ok("render_export", { path: out, file: "stills/été 1.png" });
    const first = readFileSync(rig.file("stills/été 1.png"));
    assert.equal(PNG.sync.read(first).width, 320);
    await refused("file_exists", "render_screenshot", { path: colour, file });
    const again = await ok("render_screenshot", { path: colour, file, overwrite: true });
    assert.deepEqual(readFileSync(again.old_file), first);
    assert.notDeepEqual(readFileSync(file), first);
    await refused("bad_file_type", "render_export", {
      path: out,
      file: "Fête set.1.TOE",
      overwrite: true,
    });

    const tox = (await ok("project_export_tox", { path: "/project1/fx1", file: "fx é.tox" })).file;
    await refused("file_exists", "project_export_tox", { path: "/project1/fx2", file: tox });
    const { path } = await ok("project_import_tox", {
      file: "fx é.tox",
      parent: "/project1/master",
    });
    assert.equal(await td.value(`${path}/loop`, "Gain"), 0.5);
    const outside = `${rig.project} 2`;
    mkdirSync(outside);
    writeFileSync(join(outside, "a.tox"), readFileSync(tox));
    symlinkSync(join(outside, "a.tox"), rig.file("link.tox"));
    for (const file of [join(outside, "a.tox"), `../${basename(outside)}/a.tox`, "link.tox"]) {
      await refused("outside_roots", "project_import_tox", { file });
    }
  });

  await t.test("saves, snapshots and restores make new files", async () => {
    const original = readFileSync(rig.file("Fête set.1.toe"));
    mkdirSync(rig.file("Backup"));
    writeFileSync(rig.file("Backup/Fête set.7.toe"), "older");
    const saved = await ok("bridge_save_increment");
    assert.equal(saved.file, rig.file("Fête set.8.toe"));
    const versions = (await ok("project_versions")).files.map((it) => it.name);
    assert.deepEqual(versions, ["Fête set.8.toe", "Fête set.1.toe", "Fête set.7.toe"]);
    const one = await ok("bridge_snapshot", { label: "../before: drop" });
    const two = await ok("project_snapshot", { label: "../before: drop" });
    assert.match(one.file, /Snapshots\/Fête set@[^/]+-before-drop\.toe$/);
    assert.notEqual(one.file, two.file);
    assert.equal((await ok("bridge_snapshots")).files.length, 2);
    for (const number of [1, 2]) {
      const { file } = await ok("bridge_restore", { snapshot: basename(one.file) });
      assert.equal(file, rig.file(`Fête set.restored.${number}.toe`));
      assert.deepEqual(readFileSync(file), readFileSync(saved.file));
    }
    await refused("not_found", "bridge_restore", { snapshot: "../Fête set.1.toe" });
    await refused("file_exists", "project_save", { file: "Fête set.1.toe" });
    assert.ok(existsSync((await ok("project_save")).file));
    assert.deepEqual(readFileSync(rig.file("Fête set.1.toe")), original);
    assert.deepEqual(await td.run("sim.overwritten"), []);
  });

  await t.test("the bridge cannot be changed", async () => {
    await refused("protected", "node_delete", { path: "/hydra_deck" });
    await refused("protected", "data_dat_write", { path: "/hydra_deck/lock", text: "" });
    await refused("protected", "node_set_flags", { path: "/", flags: { allowCooking: false } });
  });
}
