// TouchDesigner paused, frozen, killed, doubled and restarted; torn files; and the watchdog.

import assert from "node:assert/strict";
import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./support/deck.ts";
import { Rig } from "./support/touchdesigner.ts";

const flash = { path: "/project1/master", name: "Flash" };
const mix = (value: number) => ({ path: "/project1/master", name: "Mix", value });
const pulses = (rig: Rig) => rig.td.run("len(sim.pulses)");

test("the transport", async (t) => {
  const rig = await Rig.start(t, { safe_mode: false, touchdesigner: { timeout_seconds: 1.5 } });
  const queued = () =>
    readdirSync(join(rig.folder, "commands")).filter((it) => it.endsWith(".json"));

  await t.test("serves while paused, and is revived when its loop is killed", async () => {
    await rig.td.run("root.time.play = False");
    const { sequence } = rig.read("status.json");
    await until(() => rig.read("status.json").sequence > sequence + 1);
    await rig.ok("timeline_play");
    await rig.td.run("for delayed in list(runs): delayed.kill()");
    await until(async () => (await rig.td.run("len(runs)")) === 1);
    await rig.ok("system_ping");
  });

  await t.test("runs commands in the order of their arrival, a few in each frame", async () => {
    rig.td.signal("SIGSTOP");
    const names = ["z", "a", "m"];
    for (const [index, name] of names.entries()) {
      rig.drop(rig.command("par.set", mix(index + 1)), name);
      await sleep(15);
    }
    const command = rig.command("measure.verify");
    const flood = Array.from({ length: 200 }, () => rig.drop(command));
    rig.td.signal("SIGCONT");
    const results = await Promise.all(names.map((name) => rig.result(name)));
    assert.deepEqual(
      results.map((it) => it.changed[0].previous.value),
      [0, 1, 2],
    );
    const frames = await Promise.all(flood.map(async (name) => (await rig.result(name)).value));
    assert.ok(new Set(frames).size > 2);
  });

  await t.test("answers a change while a sweep goes on", async () => {
    await rig.td.run("for n in range(20000): p.op('fx2').create(noiseTOP, f'n{n}')");
    await rig.reach("ok");
    const sweep = rig.drop(rig.command("node.errors_deep", { path: "/project1/fx2" }));
    await rig.ok("par_set", mix(0));
    assert.ok(!existsSync(join(rig.folder, "results", `${sweep}.json`)));
    await rig.td.run("p.op('fx2').destroy()");
    assert.ok((await rig.result(sweep)).scanned < 20000);
  });

  await t.test("runs nothing late, twice, torn, or from another start", async () => {
    for (const [more, error] of [
      [{ deadline: Date.now() / 1000 - 1 }, "timeout"],
      [{ deadline: undefined }, "bad_command"],
      [{ deadline: 1e12 }, "bad_command"],
      [{ boot: "earlier" }, "restarted"],
      [{ version: 2 }, "version_mismatch"],
    ] as const) {
      assert.equal((await rig.byHand("par.pulse", flash, more)).error, error);
    }
    const command = rig.command("par.pulse", flash);
    const torn = [command.slice(0, -9), "[".repeat(100_000), "7"].map((it) => rig.drop(it));
    await rig.ok("system_ping");
    for (const name of torn) assert.equal((await rig.result(name)).error, "bad_command");
    assert.equal(await pulses(rig), 0);

    await rig.result(rig.drop(Buffer.from(`\ufeff${command}\r\n`, "utf16le"), "once"));
    rmSync(join(rig.folder, "claims/once"));
    rig.drop(command, "once");
    await until(() => queued().length === 0);
    assert.equal(await pulses(rig), 1);
  });

  await t.test("gets over torn files, and a folder that is deleted", async () => {
    for (const name of ["status.json", "mode.json", "owner.json"]) {
      writeFileSync(join(rig.folder, name), '{"version": 1, "ti');
    }
    await until(async () => (await rig.call("par_set", mix(5))).ok);
    // In one step, since both sides keep writing into it.
    renameSync(rig.folder, `${rig.folder}.deleted`);
    await until(async () => (await rig.call("par_set", mix(6))).ok);
  });

  await t.test("frozen: a command is withdrawn, and never runs", async () => {
    rig.td.signal("SIGSTOP");
    assert.equal((await rig.refused("timeout", "par_pulse", flash)).ran, false);
    await rig.reach("down");
    assert.equal((await rig.ok("bridge_health")).alerts[0].code, "bridge_down");
    assert.equal((await rig.operate("show_operate", { reopen: true })).notes, undefined);
    await rig.refused("bridge_down", "bridge_ensure_alive");
    rig.td.signal("SIGCONT");
    await rig.ok("system_ping");
    assert.deepEqual([await pulses(rig), queued()], [1, []]);
  });

  await t.test("busy: a slow save is waited for", async () => {
    await rig.td.run("sim.save_seconds = 2.2");
    const saving = rig.ok("bridge_save_increment");
    await rig.reach("busy");
    assert.equal((await saving).file, rig.file("Fête set.2.toe"));
  });

  await t.test("doubled: one owner, even frozen, until it has gone", async () => {
    const [first, second] = [rig.td, rig.open(rig.file("Fête set.2.toe"))];
    await second.run("0");
    await Promise.all([1, 2, 3, 4, 5].map(() => rig.ok("par_pulse", flash)));
    first.signal("SIGSTOP");
    await rig.refused("timeout", "par_pulse", flash);
    assert.deepEqual([rig.read("owner.json").pid, await second.run("sim.pulses")], [first.pid, []]);
    await first.kill();
    assert.equal((await rig.operate("show_operate", { reopen: true })).notes, undefined);
    rig.td = second;
    await until(async () => (await rig.call("system_ping")).pid === second.pid);
  });

  await t.test(
    "killed: the answer says what may have run, and a restart runs nothing",
    async () => {
      const leftover = rig.command("par.pulse", flash);
      await rig.td.run("sim.save_seconds = 60");
      const saving = rig.refused("td_not_running", "bridge_save_increment");
      await until(() => existsSync(rig.file("Fête set.3.toe")));
      const name = rig.drop(leftover);
      await rig.td.kill();
      assert.equal((await saving).ran, "unknown");
      assert.equal((await rig.refused("td_not_running", "par_pulse", flash)).ran, false);
      assert.equal((await rig.ok("bridge_health")).alerts[0].code, "td_not_running");

      writeFileSync(rig.file("CrashAutoSave.Fête set.4.toe"), "crash");
      const { stdout, stderr } = await rig.deck.cli(["watch", "--once", "--reopen"]);
      assert.match(stdout + stderr, /opening .*Fête set\.2\.toe/);
      assert.equal((await rig.operate("show_operate", { reopen: true })).notes, undefined);
      assert.equal((await rig.result(name)).error, "restarted");
      assert.equal((await rig.ok("par_get", { path: flash.path, name: "Mix" })).value, 6);
    },
  );
});

test("between shows, a TouchDesigner that was quit raises nothing unasked", async (t) => {
  const rig = await Rig.start(t);
  await rig.td.quit();
  await rig.reach("off");
  await sleep(2500);
  const asked = Date.now();
  const { log } = await rig.ok("show_health", { log: 10 });
  assert.equal(log[0].code, "td_not_running");
  assert.ok(Date.parse(log[0].time) >= asked, log[0].time);
});

test("the watchdog", async (t) => {
  const rig = await Rig.start(t, { touchdesigner: { output: "/project1/out1" } });
  const alerts = async () => (await rig.ok("bridge_health")).alerts.map((it) => it.code).join();
  for (const [change, expected] of [
    ["0", ""],
    ["sim.perform = {'fps': 38, 'msec': 26.1}", "fps_low,frame_time_high"],
    ["sim.perform = {'fps': None, 'msec': float('nan')}; project.realTime = False", "realtime_off"],
    ["project.realTime = True; level.par.opacity.val = 0", "output_black"],
    ["level.par.opacity.val = 1; noise.par.amp.val = 0", "output_solid"],
    ["noise.par.amp.val = 0.4; noise.par.tz.val = 0", "output_frozen"],
    ["out.name = 'renamed'", "output_unreadable"],
    ["out.name = 'out1'; noise.par.tz.expr = 'absTime.seconds'", ""],
    ["sim.dropped = 3; run('args[0].dropped = 0', sim, delayFrames=1)", "dropped_frames"],
  ]) {
    await rig.td.run(change);
    await until(async () => (await alerts()) === expected, 10_000).catch(async () =>
      assert.equal(await alerts(), expected, change),
    );
  }
  assert.equal((await rig.ok("measure_fps")).dropped_frames, 3);
  assert.equal(await rig.td.run("sim.stalls"), 0);

  await rig.td.quit();
  assert.equal((await rig.operate("show_operate", { reopen: true })).notes, undefined);
  assert.equal((await rig.ok("bridge_ensure_alive")).opened, rig.file("Fête set.1.toe"));
});
