// Hydra's picture through the real NDI runtime into the simulator's NDI In TOP.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { PNG } from "pngjs";
import { enterPrivateNetwork, ndiRuntime } from "./support/ndi.ts";
import { Rig } from "./support/touchdesigner.ts";

const skip = enterPrivateNetwork();

test("td_receive_hydra believes only pixels", { skip }, async (t) => {
  const rig = await Rig.start(t, {}, ndiRuntime());
  const play = (code: string) => rig.ok("hydra_block", { name: "base", code });
  const once = { kind: "ndi", wait_seconds: 0 };
  // With no Avahi to find the sender by name, the simulator is told its port.
  async function announce() {
    const [{ pid, seen_as }] = (await rig.ok("hydra_video_out")).outputs;
    const sockets = execFileSync("ss", ["-Hltnp"]).toString().split("\n");
    const ports = sockets
      .filter((it) => it.includes(`pid=${pid},`))
      .map((it) => Number(/:(\d+) /.exec(it)?.[1]));
    await rig.td.run(
      `sim.ndi_sources = ${JSON.stringify({ [seen_as]: `127.0.0.1:${Math.max(...ports)}` })}`,
    );
  }
  await rig.ok("hydra_transport", { width: 640, height: 360 });

  await rig.refused("nothing_to_compare", "td_receive_hydra", once);
  await play("gradient().add(osc(6, 0.1, 1), 0.3).out()");
  await rig.refused("no_picture", "td_receive_hydra", once);
  await announce();
  const { path, source, pictures } = await rig.ok("td_receive_hydra", { wait_seconds: 30 });
  assert.deepEqual(
    [path, await rig.td.run(`op('${path}').par['name'].eval()`)],
    ["/project1/hydra_in", source],
  );
  const { data } = PNG.sync.read(pictures[0]);
  assert.ok(data.at(-3) > data[1] + 100, "green rises towards the bottom");

  await play("gradient().out()");
  await rig.ok("td_receive_hydra", { wait_seconds: 30 });
  const holds = (pixels: string) => rig.td.run(`top = op('${path}'); top._pixels = ${pixels}`);
  await holds("top._image()[::-1]");
  await rig.refused("upside_down", "td_receive_hydra", once);
  await holds("top._image() * 0 + 1");
  await rig.refused("picture_differs", "td_receive_hydra", once);
});
