// The tools that work on single operators.

import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import { PNG } from "pngjs";
import { until } from "../support/deck.ts";
import { colour, level, noise, out, type Rig } from "../support/touchdesigner.ts";

const paths = (nodes) => nodes.map((node) => node.path);

export async function operators(t: TestContext, rig: Rig, ok: Rig["ok"]): Promise<void> {
  const { td } = rig;
  const refused = rig.refused.bind(rig);

  await t.test("operators", async () => {
    const made = await ok("node_create", {
      parent: "/project1",
      type: "noiseTOP",
      name: "noise1",
      parameters: { amp: 2 },
    });
    assert.deepEqual([made.path, made.renamed], ["/project1/noise2", true]);
    assert.equal(await td.value(made.path, "amp"), 2);
    await ok("node_rename", { path: made.path, name: "grain" });
    await refused("name_taken", "node_rename", { path: "/project1/grain", name: "out1" });
    await refused("bad_name", "node_rename", { path: "/project1/grain", name: "gräin 2" });
    const copy = await ok("node_copy", { path: "/project1/grain", parent: "/project1/fx1" });
    assert.equal(await td.value(copy.path, "amp"), 2);
    await ok("node_set_flags", { path: copy.path, flags: { bypass: true } });
    assert.equal(await td.run(`op('${copy.path}').bypass`), true);
    const found = await ok("node_find", { name: "GRAIN", type: "noiseTOP" });
    assert.deepEqual(paths(found.nodes).sort(), [copy.path, "/project1/grain"]);
    assert.deepEqual(paths((await ok("node_list", { path: "/project1/fx1" })).nodes), [copy.path]);
    const got = await ok("node_get", { path: level });
    assert.deepEqual([got.type, got.inputs, got.outputs], ["levelTOP", [noise], [out]]);

    await ok("layout_set_position", { path: noise, x: 10, y: -20 });
    await ok("layout_align", { paths: [noise, level, out], spacing: 20 });
    assert.deepEqual(await td.run(`op('${out}').nodeX, op('${out}').nodeY`), [310, -20]);
    await ok("node_delete", { path: copy.path });
    assert.equal(await td.run(`op('${copy.path}')`), null);
  });

  await t.test("a misspelling gets the nearest name, and a pattern is no path", async () => {
    for (const [error, tool, args, nearest] of [
      ["not_found", "node_get", { path: "/Project1/levle1" }, level],
      ["unknown_parameter", "par_get", { path: level, name: "Opacity" }, "opacity"],
      ["unknown_type", "node_create", { parent: "/", type: "noisTOP" }, "noiseTOP"],
      ["unknown_flag", "node_set_flags", { path: level, flags: { bypas: true } }, "bypass"],
      ["bad_value", "par_set", { path: colour, name: "operand", value: "multipy" }, "multiply"],
      ["bad_path", "node_delete", { path: "/project1/*" }, undefined],
    ] as const) {
      assert.equal((await refused(error, tool, args)).nearest, nearest);
    }
    assert.equal(await td.value(colour, "operand"), "over");
  });

  await t.test("parameters", async () => {
    const before = await ok("node_snapshot", { path: noise });
    const { changed } = await ok("par_set", { path: noise, name: "tx", value: 0.25 });
    assert.deepEqual(changed, [
      { name: "tx", value: 0.25, previous: { mode: "constant", value: 0 } },
    ]);
    await ok("par_set", { path: noise, values: { harmon: "3", mono: "off" } });
    assert.deepEqual([await td.value(noise, "harmon"), await td.value(noise, "mono")], [3, false]);
    const { differences } = await ok("node_snapshot", { path: noise, compare: before.parameters });
    assert.deepEqual(
      differences.map((it) => it.name),
      ["harmon", "mono", "tx"],
    );

    for (const [name, value] of [
      ["tx", "NaN"],
      ["tx", "1e999"],
      ["tx", "0,5"],
      ["harmon", 1.5],
      ["harmon", -1],
      ["mono", 2],
      ["ty", [1, 2]],
    ] as const) {
      await refused("bad_value", "par_set", { path: noise, values: { tz: 7, [name]: value } });
    }
    assert.equal((await ok("par_get", { path: noise, name: "tz" })).expression, "absTime.seconds");

    await ok("par_set_expression", { path: noise, name: "ty", expression: "me.par.tx.eval() * 2" });
    await refused("bad_expression", "par_set_expression", {
      path: noise,
      name: "ty",
      expression: "nope",
    });
    assert.equal(await td.value(noise, "ty"), 0.5);
    const all = await ok("par_get_all", { path: noise, pattern: "t[xy]" });
    assert.deepEqual(
      all.parameters.map((it) => it.value),
      [0.25, 0.5],
    );
    assert.deepEqual((await ok("par_info", { path: colour, name: "operand" })).menu_names, [
      "add",
      "multiply",
      "over",
    ]);
    assert.equal((await ok("par_info", { path: level, name: "opacity" })).min, 0);
    await ok("par_pulse", { path: "/project1/master", name: "Flash" });
    await refused("not_a_pulse", "par_pulse", { path: noise, name: "tx" });
    assert.deepEqual(await td.run("sim.pulses"), ["/project1/master:Flash"]);
  });

  await t.test("wires", async () => {
    const { path: target } = await ok("node_create", { parent: "/project1", type: "compositeTOP" });
    const sources = () => td.run(`[it.path for it in op('${target}').inputs]`);
    await ok("conn_create", { source: noise, target });
    await ok("connection_create", { source: colour, target, input: 1 });
    assert.deepEqual(await sources(), [noise, colour]);
    assert.equal((await ok("conn_get", { path: noise })).outputs.length, 2);
    await ok("conn_delete", { target, source: noise });
    assert.deepEqual((await ok("connection_get", { path: target })).inputs, [
      { input: 0, source: colour, output: 0 },
    ]);
    await ok("connection_delete", { target });
    assert.deepEqual(await sources(), []);
    assert.deepEqual((await ok("node_get", { path: level })).inputs, [noise]);
    await refused("cannot_connect", "conn_create", { source: target, target });
    await refused("cannot_connect", "conn_create", { source: noise, target, input: 3 });
  });

  await t.test("data, with NaN in it", async () => {
    await td.run(`
for kind in (constantCHOP, boxSOP, boxPOP, textDAT, tableDAT): p.create(kind, kind.family.lower() + kind.type)
op('/project1/chopconstant')._channels = {'a': [0.0, float('nan'), float('-inf')], 'b': [1, 2, 3]}`);
    const chop = await ok("data_chop", { path: "/project1/chopconstant", channels: "a" });
    assert.deepEqual(chop.channels, [{ name: "a", values: [0, "NaN", "-Infinity"] }]);
    const sop = await ok("data_sop", { path: "/project1/sopbox", points: 1 });
    assert.deepEqual([sop.num_points, sop.points], [8, [[-0.5, -0.5, -0.5]]]);
    assert.equal((await ok("data_sop", { path: "/project1/popbox" })).num_points, 24);
    await refused("wrong_family", "data_chop", { path: noise });

    const [text, table] = ["/project1/dattext", "/project1/dattable"];
    await ok("data_dat_write", { path: text, text: "é 🎛\n'''\\" });
    assert.equal((await ok("data_dat", { path: text })).text, "é 🎛\n'''\\");
    await ok("data_dat_write", { path: table, rows: [["a", 1]] });
    await ok("data_dat_write", { path: table, rows: [["b", 2]], append: true });
    assert.deepEqual((await ok("data_dat", { path: table, start: 1 })).rows, [["b", "2"]]);
    await td.run(`op('${text}').par.syncfile.val = True`);
    await refused("linked_file", "data_dat_write", { path: text, text: "" });
  });

  await t.test("pictures are upright and fresh, and never wait for the GPU", async () => {
    await td.run(`
import numpy
pixels = op('${colour}')._pixels = numpy.zeros((180, 320, 4), 'float32')
pixels[90:, :, 0] = 5; pixels[:90, :, 2] = 1; pixels[:45, :, 1] = numpy.nan`);
    const { pictures } = await ok("data_top", { path: colour, picture: true, max_width: 32 });
    const { width, height, data } = PNG.sync.read(pictures[0]);
    assert.deepEqual(
      [width, height, [...data.subarray(0, 3)], [...data.subarray(-4, -1)]],
      [32, 18, [255, 0, 0], [0, 0, 255]],
    );
    const sample = await ok("data_pixel_sample", { path: colour });
    assert.deepEqual([sample.not_finite, sample.solid, sample.dark], [0.25, false, false]);
    await td.run(`op('${colour}')._pixels = numpy.zeros((9, 16, 1), 'float32')`);
    assert.equal((await ok("data_pixel_sample", { path: colour })).dark, true);
    await td.run(`op('${colour}')._pixels = numpy.random.rand(1080, 1920, 4).astype('float32')`);
    const noisy = await ok("render_screenshot", { path: colour, max_width: 2000 });
    assert.ok(noisy.pictures[0].length < 750_000);
    assert.equal(PNG.sync.read(noisy.pictures[0]).width, noisy.picture_size[0]);
    assert.equal(await td.run(`op('${colour}')._pixels = None\nsim.stalls`), 0);
  });

  await t.test("errors and measurements", async () => {
    await td.run(`
op('${out}')._errors = 'Error: Not enough sources'; op('${out}')._script_errors = 'old'
op('${level}')._script_errors = 'live'; op('${level}')._fails_each_frame = True
op('${colour}').par.alpha.expr = '1 / 0'`);
    assert.deepEqual(
      (await ok("node_errors", { path: out })).faults.map((it) => it.kind),
      ["error", "script"],
    );
    assert.deepEqual((await ok("node_errors_deep")).counts, {
      error: 1,
      warning: 0,
      script: 2,
      expression: 1,
    });
    assert.match((await ok("par_get", { path: colour, name: "alpha" })).fault, /ZeroDivision/);
    const cleared = await ok("node_clear_script_errors", { path: "/project1" });
    assert.deepEqual([cleared.cleared, cleared.came_back], ["live\nold", "live"]);

    await td.run(`
op('${colour}').par.alpha.val = 1
for path, ms, ago in (('${noise}', 2, 0), ('${level}', 5, 0), ('${out}', 99, 999)):
    vars(op(path)).update(cpuCookTime=ms, totalCooks=1, cookAbsFrame=absTime.frame - ago)
for name, source in (('fx1', 'master'), ('fx2', 'gone'), ('master', '')):
    [par] = p.op(name).appendCustomPage('Chain').appendStr('Srcpath'); par.val = source`);
    assert.deepEqual(paths((await ok("measure_cooktimes")).nodes), [level, noise]);
    const chain = await ok("measure_chain");
    assert.deepEqual(
      [chain.broken, chain.orphans, chain.ends],
      [["/project1/fx2"], ["/project1/fx2"], ["/project1/fx1"]],
    );
    assert.equal((await ok("measure_fps")).fps, 60);
    const gpu = await ok("measure_gpu");
    assert.deepEqual([gpu.rendering, gpu.gpu_memory_mb], [true, 512]);
    const expression = `op('${noise}').par.tx * 4 + op('/project1/chopconstant')['b']`;
    assert.equal((await ok("measure_verify", { expression })).value, 2);
  });

  await t.test("the timeline, which can be paused", async () => {
    await ok("timeline_pause");
    await ok("timeline_set", { frame: 121, range_end: 300 });
    assert.deepEqual(await td.run("root.time.frame, root.time.rangeEnd"), [121, 300]);
    const paused = await ok("timeline_get");
    assert.deepEqual([paused.seconds, paused.playing], [2, false]);
    assert.equal((await ok("measure_gpu")).rendering, false);
    await refused("bad_arguments", "timeline_set", { rate: 0 });
    await ok("timeline_play");
    await until(async () => (await td.run("root.time.frame")) > 121);
  });

  await t.test("scripts have a namespace of their own", async () => {
    const code =
      "def twice(n): return n * half\nhalf = 2; print('é')\n[twice(2), ParMode.BIND.name, root, float('nan')]";
    const ran = await ok("script_exec", { code });
    assert.deepEqual([ran.value, ran.output], [[4, "BIND", "/", "NaN"], "é\n"]);
    await ok("script_exec", { code: "find = encode = op = td = None" });
    assert.equal((await refused("script_error", "script_exec", { code: "\nhalf" })).line, 2);
    await refused("script_error", "script_exec", { code: "raise SystemExit" });
    await refused("too_large", "script_exec", { code: "a = []; a.append(a); a" });
    assert.equal((await ok("script_exec", { code: "result = '\\ud800'" })).value, "?");
    assert.equal((await ok("bridge_send", { action: "eval", code: "op('/').path" })).value, "/");
    assert.deepEqual((await ok("script_class_list", { family: "sop" })).classes, ["boxSOP"]);
    assert.deepEqual((await ok("script_class_detail", { name: "noiseTOP" })).bases, ["TOP", "OP"]);
    assert.match((await ok("script_module_help", { name: "td.OP.errors" })).help, /one string/);
    await refused("not_found", "script_module_help", { name: "antigravity" });
  });
}
