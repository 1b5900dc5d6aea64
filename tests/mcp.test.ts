// The official TypeScript client against both MCP transports.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { PNG } from "pngjs";
import { callTool, Deck } from "./support/deck.ts";
import exampleSession from "./support/example-session.json" with { type: "json" };
import { assertCommitted } from "./support/snapshot.ts";

async function playExampleSession(client: Client) {
  // Listing makes the client check each result against its tool's output schema.
  await client.listTools();
  for (const [tool, args] of exampleSession as [string, object][]) {
    const answer = await callTool(client, tool, args);
    assert.equal(answer.ok, true, `${tool}: ${answer.say}`);
    if (tool === "hydra_state") assert.deepEqual(answer.blocks, []);
    if (tool === "hydra_look") {
      const { width, height, data } = PNG.sync.read(answer.pictures[0]);
      assert.deepEqual([width, height], [640, 360]);
      assert.ok(new Set(data).size > 200, "the picture has a full range of tones");
    }
  }
  const { blocks } = await callTool(client, "hydra_document");
  const authors = Object.fromEntries(blocks.map((block) => [block.name, block.author]));
  assert.deepEqual(authors, { base: "agent", show: "agent", texture: "agent", mix: "agent" });
  assert.match(blocks.find((block) => block.name === "base").code, /^voronoi/);
  const { sketches } = await callTool(client, "hydra_sketches", { query: "kaleid" });
  assert.deepEqual(
    sketches.map((sketch) => sketch.name),
    ["first-set"],
  );
}

test("the example session plays on stdio, from no running deck", async (t) => {
  const deck = new Deck(t);
  assert.ok(!existsSync(deck.home));
  await playExampleSession(await deck.mcp());
});

test("the example session plays over HTTP", async (t) => {
  const deck = await Deck.start(t);
  await playExampleSession(await deck.mcpOverHttp());
});

test("both transports", async (t) => {
  const deck = await Deck.start(t);
  const stdio = await deck.mcp(["--toolsets", "all"]);
  const http = await deck.mcpOverHttp("?toolsets=all");
  const { tools } = await stdio.listTools();

  await t.test("give the agent the reviewed instructions and schemas", async () => {
    assert.deepEqual((await http.listTools()).tools, tools);
    assert.equal(http.getInstructions(), stdio.getInstructions());
    const lines = tools.map((tool) => JSON.stringify(tool, null, 1));
    assertCommitted(
      "tests/snapshots/mcp.txt",
      [stdio.getInstructions(), ...lines, ""].join("\n\n").trimEnd() + "\n",
    );
  });

  await t.test("have docs that match the registry", async () => {
    assertCommitted("docs/tools.md", (await deck.cli(["tools", "--markdown"])).stdout);
  });

  await t.test("list only schemas that every client takes", async () => {
    const assertPlain = (schema, path: string) => {
      for (const keyword of ["oneOf", "anyOf", "allOf", "not", "$ref", "$defs", "format"]) {
        assert.ok(!(keyword in schema), `${path} has ${keyword}`);
      }
      assert.ok(!Array.isArray(schema.type) && schema.type !== "null", `${path} is a union`);
      if (schema.type === "array") assertPlain(schema.items, `${path}[]`);
      for (const [name, property] of Object.entries(schema.properties ?? {})) {
        assertPlain(property, `${path}.${name}`);
      }
    };
    assert.ok((await (await deck.mcp()).listTools()).tools.length <= 128);
    for (const { name, description, inputSchema, outputSchema } of tools) {
      assert.match(name, /^[a-z][a-z0-9_]{0,63}$/);
      assert.ok(description);
      for (const schema of outputSchema ? [inputSchema, outputSchema] : [inputSchema]) {
        assert.equal(schema.type, "object");
        assertPlain(schema, name);
      }
      for (const [argument, schema] of Object.entries(inputSchema.properties)) {
        assert.ok("type" in schema, `${name}.${argument} has no type`);
      }
    }
  });

  for (const [transport, client] of Object.entries({ stdio, http })) {
    await t.test(
      `${transport}: a refusal is an error result that names the next step`,
      async () => {
        const result = await client.callTool({ name: "hydra_lok" });
        assert.equal(result.isError, true);
        assert.deepEqual(JSON.parse(result.content[0].text), {
          ok: false,
          error: "unknown_tool",
          say: 'There is no tool called "hydra_lok".',
          hint: "Did you mean hydra_look?",
          nearest: "hydra_look",
        });
        assert.equal((await callTool(client, "../stop?é")).error, "unknown_tool");
        assert.equal((await callTool(client, "")).error, "unknown_tool");
      },
    );

    await t.test(`${transport}: a picture never comes with structured content`, async () => {
      const look = await client.callTool({ name: "hydra_look" });
      assert.deepEqual(
        [look.content[1].mimeType, look.structuredContent],
        ["image/png", undefined],
      );
      const state = await client.callTool({ name: "hydra_state" });
      assert.deepEqual(state.structuredContent, JSON.parse(state.content[0].text));
    });
  }

  await t.test("reach unlisted tools through run_tool, with arguments as a string", async () => {
    for (const client of [
      await deck.mcp(["--toolsets", "scene"]),
      await deck.mcpOverHttp("?toolsets=scene"),
    ]) {
      const listed = (await client.listTools()).tools.map((tool) => tool.name);
      assert.ok(listed.includes("run_tool") && !listed.includes("hydra_look"));
      assert.equal((await callTool(client, "list_tools")).tools.length, tools.length);
      const look = await callTool(client, "run_tool", {
        name: "hydra_look",
        arguments: '{"max_width": "320"}',
      });
      assert.equal(PNG.sync.read(look.pictures[0]).width, 320);
    }
  });
});
