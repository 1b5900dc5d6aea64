// Each tool, from an MCP client through the real files and the real bridge to the simulator.

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Answer } from "./support/deck.ts";
import { level, out, Rig } from "./support/touchdesigner.ts";
import { operators } from "./touchdesigner/operators.ts";
import { projects } from "./touchdesigner/projects.ts";

function assertFits(value, schema, at: string) {
  const kind = Array.isArray(value) ? "array" : typeof value;
  if (schema.type) assert.equal(kind, schema.type.replace("integer", "number"), at);
  if (kind === "array") value.forEach((item) => assertFits(item, schema.items ?? {}, `${at}[]`));
  if (!schema.properties) return;
  for (const name of schema.required ?? []) assert.ok(name in value, `${at} lacks ${name}`);
  for (const [name, field] of Object.entries(value)) {
    assert.ok(name in schema.properties, `${at}.${name} is not declared`);
    assertFits(field, schema.properties[name], `${at}.${name}`);
  }
}

test("every tool", async (t) => {
  const rig = await Rig.start(t, { safe_mode: false });
  const { td } = rig;
  const listed = await (
    await fetch(`${rig.deck.url}/deck/tools?toolsets=touchdesigner`, {
      headers: { "X-Hydra-Token": rig.deck.token },
    })
  ).json();
  const specs = new Map(
    listed.tools.filter((it) => it.toolset !== "deck").map((it) => [it.name, it.result]),
  );
  const unused = new Set(specs.keys());
  const refused = rig.refused.bind(rig);
  async function ok(tool: string, args: object = {}): Promise<Answer> {
    const { pictures, ...fields } = await rig.ok(tool, args);
    if (!/^bridge_(send|router_call)$/.test(tool)) assertFits(fields, specs.get(tool), tool);
    unused.delete(tool);
    return { ...fields, pictures };
  }

  await t.test("the bridge and the system", async () => {
    const status = await ok("bridge_status");
    assert.deepEqual([status.alive, status.pid, status.notices], [true, td.pid, []]);
    assert.equal((await ok("bridge_state")).state, "ok");
    assert.equal((await ok("system_ping")).pid, td.pid);
    assert.equal((await ok("system_info")).td_build, "2025.32820");
    assert.equal((await ok("project_info")).folder, rig.project);
    assert.ok((await ok("bridge_router_version")).methods.includes("node.list"));
    assert.equal((await ok("bridge_mode")).touchdesigner.mode, "prep");
    assert.equal((await ok("bridge_health", { output: out })).figures.output.solid, false);
    assert.equal((await ok("bridge_ensure_alive")).opened, undefined);
  });

  await operators(t, rig, ok);
  await projects(t, rig, ok);

  await t.test("a project is opened, and a show starts", async () => {
    const file = rig.file("Fête set.restored.1.toe");
    await refused("already_running", "bridge_open_show", { file });
    assert.doesNotMatch(td.printed, /Traceback|hydra-deck bridge:/);
    await td.quit();
    assert.equal((await ok("bridge_open_show", { file })).opened, file);
    assert.equal((await ok("par_get", { path: level, name: "invert" })).value, 6);
    assert.equal((await ok("bridge_set_mode", { mode: "show" })).touchdesigner.mode, "show");
  });

  // That one needs NDI, and has a file of its own.
  assert.deepEqual([specs.size, [...unused]], [73, ["td_receive_hydra"]]);
});
