// Installing and verifying the bridge, and what MCP clients are offered.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { load } from "js-yaml";
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { callTool, until } from "./support/deck.ts";
import { Rig } from "./support/touchdesigner.ts";

const lists = async (client: Client) =>
  (await client.listTools()).tools.some((tool) => tool.name === "node_list");

test("installing", async (t) => {
  const rig = new Rig(t);
  const { deck } = rig;
  rig.client = await deck.mcp(["--format", "json"]);

  await t.test("until then, the deck has nothing to do with TouchDesigner", async () => {
    assert.match((await rig.refused("not_set_up", "node_list")).hint, /touchdesigner install/);
    await rig.operate("show_start");
    await rig.operate("show_end");
    assert.equal((await rig.ok("show_health")).systems.touchdesigner, undefined);
    assert.ok(!(await lists(rig.client)) && !(await lists(await deck.mcpOverHttp())));
    assert.deepEqual((await rig.client.listResources()).resources, []);
    assert.ok(
      ![deck.home, deck.folder].flatMap((it) => readdirSync(it)).some((it) => /touch/.test(it)),
    );
  });

  await t.test("a folder that touchbridge uses says what to do", async () => {
    rig.folder = join(deck.folder, "Dropbox", "l'été \\ 🎛");
    await rig.install("--bridge-dir", rig.folder, "--tox", "Bridge é.tox");
    assert.ok((await lists(rig.client)) && (await lists(await deck.mcpOverHttp())));
    assert.match((await rig.ok("bridge_status")).notices[0], /looks synced/);
    await rig.refused("td_not_running", "node_list");
    mkdirSync(rig.folder, { recursive: true });
    writeFileSync(join(rig.folder, "status.json"), '{"alive": true}');
    assert.match((await rig.refused("version_mismatch", "node_list")).hint, /Delete TouchBridge/);
  });

  await t.test("the line builds the bridge, and replaces it when pasted again", async () => {
    rig.td = rig.open();
    await rig.td.run(rig.line);
    await rig.reach("ok");
    await rig.refused("never_saved", "bridge_save_increment");
    const { boot } = rig.read("status.json");
    await rig.td.run(rig.line);
    await until(() => rig.read("status.json").boot !== boot);
    assert.deepEqual(await rig.td.run("[it.name for it in root.children], len(runs)"), [
      ["project1", "hydra_deck"],
      1,
    ]);
    assert.match(rig.td.printed, /saved .*Bridge é\.tox[^]*was not saved/);
  });

  await t.test("its .tox works in another project, once however often it is dropped", async () => {
    await rig.td.quit();
    rig.td = rig.open();
    const tox = join(deck.folder, "Bridge é.tox");
    await rig.td.run(`for _ in 'ab': op('/project1').loadTox(${JSON.stringify(tox)})`);
    await until(async () => (await rig.call("system_info")).bridge === "/project1/hydra_deck");
    assert.equal(await rig.td.run("len(runs)"), 1);
    await rig.td.run("op('/project1/hydra_deck').destroy()");
    await until(async () => (await rig.call("system_info")).bridge === "/project1/hydra_deck1");
  });

  await t.test("verify passes and leaves nothing, and fails when an assumption does", async () => {
    const passed = await deck.cli(["touchdesigner", "verify"]);
    assert.equal(passed.code, 0, passed.stdout + passed.stderr);
    assert.deepEqual(await rig.td.run("root.numChildren, root.time.play"), [1, true]);
    await rig.td.run("sim.perform = {'msec': None}");
    const failed = await deck.cli(["touchdesigner", "verify"]);
    assert.equal(failed.code, 1);
    assert.match(failed.stdout, /FAIL {2}the Perform CHOP/);
  });
});

test("the environment names the folder and the roots", async (t) => {
  const rig = new Rig(t);
  const [folder, root] = ["named", "toxes é"].map((name) => join(rig.deck.folder, name));
  Object.assign(rig.deck.env, { TOUCHBRIDGE_DIR: folder, TOUCHBRIDGE_FORMAT: "JSON" });
  rig.td = rig.open();
  rig.deck.env.TOUCHBRIDGE_TOX_ROOTS = root;
  await rig.install();
  const other = await rig.deck.cli(["mcp", "--bridge-dir", "other"]);
  assert.match(other.stderr, /TOUCHBRIDGE_DIR or config.json names/);
  rig.client = await rig.deck.mcp(["--bridge-dir", folder]);
  await rig.td.run(`project.folder = ${JSON.stringify(rig.project)}\n${rig.line}`);
  await rig.reach("ok");
  assert.ok(existsSync(join(folder, "status.json")) && !existsSync(rig.folder));
  const { file } = await rig.ok("project_export_tox", {
    path: "/project1",
    file: join(root, "a.tox"),
  });
  assert.equal((await rig.ok("project_import_tox", { file })).path, "/project1/project1");
});

test("what MCP clients get", async (t) => {
  const rig = await Rig.start(t);
  const text = 'on\r\n- y: 1e3 # \u0085\u2028 "é" 🎛 ';
  await rig.td.run("for n in range(30): p.op('fx1').create(textDAT)");
  await rig.ok("data_dat_write", { path: "/project1/fx1/text1", text });
  const path = "/project1/fx1";

  for (const [transport, client] of Object.entries({
    stdio: await rig.deck.mcp(),
    http: await rig.deck.mcpOverHttp(),
  })) {
    const raw = async (name: string, args: object) => {
      const result = await client.callTool({ name, arguments: { ...args } });
      assert.equal(result.structuredContent, undefined);
      return result.content[0].text;
    };

    await t.test(`${transport}: YAML that parses back to the same data`, async () => {
      for (const [name, args] of [
        ["node_list", { path }],
        ["data_dat", { path: `${path}/text1` }],
        ["node_get", { path: "/project1/colour" }],
        ["node_get", { path: "/nowhere" }],
      ] as const) {
        const [yaml, json] = [
          await raw(name, args),
          await raw(name, { ...args, response_format: "json" }),
        ];
        assert.match(yaml, /^ok: /);
        assert.deepEqual(load(yaml), JSON.parse(json));
        assert.equal(await raw("run_tool", { name, arguments: JSON.stringify(args) }), yaml);
      }
      const { nodes } = load(await raw("node_list", { path, detail: "summary" }));
      assert.deepEqual([nodes.length, nodes.at(-1)], [26, "... 5 more"]);
      assert.equal(
        await raw("node_list", { path, detail: "minimal" }),
        `ok: true\npath: ${path}\ntotal: 30\nnodes: "<30 items>"\n`,
      );
      const { tools } = await client.listTools();
      const shaped = tools.filter((tool) => tool.inputSchema.properties.response_format);
      assert.deepEqual([shaped.length, shaped.some((tool) => tool.outputSchema)], [70, false]);
    });

    await t.test(`${transport}: resources and prompts`, async () => {
      const { resources } = await client.listResources();
      assert.deepEqual(
        resources.map((it) => it.uri),
        ["bridge://project", "bridge://versions", "bridge://snapshots"],
      );
      const read = async (uri) => JSON.parse((await client.readResource({ uri })).contents[0].text);
      assert.equal((await read("bridge://project")).folder, rig.project);
      assert.equal((await read("bridge://versions")).files[0].name, "Fête set.1.toe");
      assert.deepEqual((await read("bridge://snapshots")).files, []);
      await assert.rejects(read("bridge://other"), /no resource/);

      const { prompts } = await client.listPrompts();
      assert.deepEqual(prompts.map((it) => it.name).sort(), [
        "diagnose_dark_output",
        "save_before_editing",
        "wire_feedback_safely",
      ]);
      const { messages } = await client.getPrompt({
        name: "diagnose_dark_output",
        arguments: { output: "/a/b" },
      });
      assert.match(messages[0].content.text, /^\/a\/b in TouchDesigner/);
    });
  }

  await t.test("flags set the defaults, and the command line stays JSON", async () => {
    const brief = await rig.deck.mcp(["--format", "json", "--detail", "minimal"]);
    assert.equal((await callTool(brief, "node_list", { path })).nodes, "<30 items>");
    assert.equal((await callTool(brief, "node_list", { path, detail: "full" })).nodes.length, 30);
    assert.ok(Array.isArray((await callTool(brief, "list_tools")).tools));
    const { stdout } = await rig.deck.cli([
      "call",
      "node_list",
      `path=${path}`,
      "detail=minimal",
      "response_format=yaml",
    ]);
    assert.equal(JSON.parse(stdout).nodes, "<30 items>");
  });
});
