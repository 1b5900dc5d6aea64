// The control API and its guards.

import assert from "node:assert/strict";
import { chmodSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { PNG } from "pngjs";
import { Deck, until } from "./support/deck.ts";

/** Unlike fetch, this can set Host and Origin. */
function send(deck: Deck, route: string, headers: object, body?: string | Buffer) {
  const [method, path] = route.split(" ");
  const options = {
    host: "127.0.0.1",
    port: deck.port,
    agent: false,
    method,
    path,
    headers: { ...headers },
  };
  return new Promise<{ status: number; bytes: Buffer; json }>((done, fail) => {
    const sent = request(options, async (response) => {
      const bytes = Buffer.concat(await response.toArray());
      const isJson = response.headers["content-type"] === "application/json";
      done({
        status: response.statusCode,
        bytes,
        json: isJson ? JSON.parse(bytes.toString()) : {},
      });
    });
    sent.on("error", fail).end(body);
  });
}

const GUARDED = [
  "GET /deck/status",
  "POST /deck/stop",
  "GET /deck/tools",
  "GET /deck/tools/hydra_state",
  "POST /deck/tools/hydra_state",
  "OPTIONS /deck/tools/hydra_state",
  "POST /mcp",
  "GET /mcp",
  "DELETE /mcp",
];

test("the guards", async (t) => {
  const deck = await Deck.start(t);
  const token = { "X-Hydra-Token": deck.token };
  const assertRefused = async (route: string, headers: object, status: number, error: string) => {
    const reply = await send(deck, route, headers);
    assert.deepEqual(
      [reply.status, reply.json.error],
      [status, error],
      `${route} ${JSON.stringify(headers)}`,
    );
    assert.ok(reply.json.say && reply.json.hint);
  };

  await t.test("refuse any other Host, on every path", async () => {
    const { port } = deck;
    for (const Host of [
      `site.test:${port}`,
      `localhost.site.test:${port}`,
      `127.0.0.1:${port + 1}`,
      "localhost",
    ]) {
      for (const route of [...GUARDED, "GET /deck/hello", "GET /"]) {
        await assertRefused(route, { ...token, Host }, 403, "bad_host");
      }
    }
    assert.equal(
      (await send(deck, "GET /deck/status", { ...token, Host: `LocalHost:${port}` })).status,
      200,
    );
  });

  await t.test("refuse any Origin, the deck's own too", async () => {
    for (const Origin of ["https://hydra.ojack.xyz", deck.url, "null", ""]) {
      for (const route of [...GUARDED, "GET /deck/hello"]) {
        await assertRefused(route, { ...token, Origin }, 403, "origin_refused");
      }
    }
  });

  await t.test("want the token, in either header", async () => {
    for (const route of GUARDED) {
      await assertRefused(route, {}, 401, "unauthorized");
      for (const wrong of ["", deck.token.slice(1), `${deck.token}0`]) {
        await assertRefused(route, { "X-Hydra-Token": wrong }, 401, "unauthorized");
        await assertRefused(route, { Authorization: `Bearer ${wrong}` }, 401, "unauthorized");
      }
    }
    const reply = await send(deck, "GET /deck/status", { Authorization: `bearer ${deck.token}` });
    assert.equal(reply.json.pid, deck.pid);
  });

  await t.test("give the token no operator rights", async () => {
    await assertRefused("POST /deck/stop", token, 403, "operator_only");
    await assertRefused("POST /deck/stop", { "X-Hydra-Key": deck.token }, 401, "bad_key");
    await deck.call("hydra_block", { name: "theirs", code: "osc().out(o1)" }, { operator: true });
    await deck.call("hydra_block", { name: "ours", code: "osc().out()" });
    const { blocks } = await deck.call("hydra_document");
    assert.deepEqual(
      blocks.map((block) => block.author),
      ["human", "agent"],
    );
    const nested = { name: "hydra_drop", arguments: { name: "theirs" } };
    assert.equal((await deck.call("run_tool", nested)).error, "human_block");
  });

  await t.test("refuse a body over 8 MiB before it is sent", async () => {
    for (const route of ["POST /deck/tools/hydra_check", "POST /mcp"]) {
      await assertRefused(route, { ...token, "Content-Length": 8 * 2 ** 20 + 1 }, 413, "too_large");
    }
    const padded = "{}".padEnd(8 * 2 ** 20);
    assert.equal((await send(deck, "POST /deck/tools/list_tools", token, padded)).status, 200);
    const chunked = { ...token, "Transfer-Encoding": "chunked" };
    assert.equal(
      (await send(deck, "POST /deck/tools/list_tools", chunked, `${padded} `)).json.error,
      "too_large",
    );
  });

  await t.test(
    "leave the deck listening on loopback alone",
    { skip: process.platform !== "linux" },
    () => {
      const port = deck.port.toString(16).toUpperCase().padStart(4, "0");
      const listeners = readFileSync("/proc/net/tcp", "utf8").matchAll(
        new RegExp(`(\\w+):${port} 0+:0000 0A`, "g"),
      );
      assert.deepEqual(
        [...listeners].map((match) => match[1]),
        ["0100007F"],
      );
    },
  );
});

test("the control API", async (t) => {
  const deck = await Deck.start(t);
  const token = { "X-Hydra-Token": deck.token };

  await t.test("has a route for each tool", async () => {
    const { tools } = (await send(deck, "GET /deck/tools", token)).json;
    assert.equal(tools.length, (await deck.call("list_tools")).tools.length);
    for (const tool of tools) {
      assert.deepEqual((await send(deck, `GET /deck/tools/${tool.name}`, token)).json.tool, tool);
      const reply = await send(deck, `POST /deck/tools/${tool.name}`, token, '{"no_such": 1}');
      assert.deepEqual([reply.status, reply.json.say], [400, "There is no argument `no_such`."]);
    }
  });

  await t.test("names what is wrong with a request", async () => {
    for (const [route, body, status, error] of [
      ["POST /deck/tools/list_tools", "\ufeff{}\r\n", 200, undefined],
      ["POST /deck/tools/list_tools", "{name: 1}", 400, "bad_request"],
      ["POST /deck/tools/list_tools", "[".repeat(100_000), 400, "bad_request"],
      ["POST /deck/tools/%ff", "", 400, "bad_request"],
      ["POST /deck/tools/nothing", "", 404, "unknown_tool"],
      ["GET /deck/tools?toolsets=hidra", "", 400, "unknown_toolset"],
      ["POST /mcp?toolsets=hidra", "", 400, "unknown_toolset"],
      ["GET /deck/stop", "", 405, "wrong_method"],
      ["GET /deck/nothing", "", 404, "unknown_route"],
    ] as const) {
      const reply = await send(deck, route, token, body);
      assert.deepEqual([reply.status, reply.json.error], [status, error], route);
    }
  });

  await t.test("sends a picture inline, or bare on request", async () => {
    const inline = await deck.call("hydra_look", { max_width: 320 });
    assert.equal(PNG.sync.read(inline.pictures[0]).width, 320);
    const bare = await send(deck, "POST /deck/tools/hydra_look", { ...token, Accept: "image/png" });
    assert.equal(PNG.sync.read(bare.bytes).width, 640);
  });

  await t.test("finishes a write whose client hung up", async () => {
    const code = "await new Promise((done) => setTimeout(done, 300)); osc().out()";
    const options = {
      method: "POST",
      headers: token,
      body: JSON.stringify({ name: "orphan", code }),
    };
    await fetch(`${deck.url}/deck/tools/hydra_block`, {
      ...options,
      signal: AbortSignal.timeout(100),
    }).catch(() => {});
    await until(async () => (await deck.call("hydra_document")).blocks[0]?.name === "orphan");
  });
});

test("secrets are private, lasting, never blank and never logged", async (t) => {
  const deck = await Deck.start(t, { HYDRA_DECK_LOG: "trace" });
  const { token, operatorKey } = deck;
  const mode = (name: string) => statSync(join(deck.home, name)).mode & 0o777;
  assert.deepEqual(
    [".", "token", "operator.key", "running.json"].map(mode),
    [0o700, 0o600, 0o600, 0o600],
  );
  assert.notEqual(token, operatorKey);
  await (await deck.mcpOverHttp()).callTool({ name: "list_tools" });
  await deck.stop();
  const log = readFileSync(join(deck.home, "deck.log"), "utf8");
  assert.ok(log.includes("list_tools") && !log.includes(token) && !log.includes(operatorKey));

  writeFileSync(join(deck.home, "operator.key"), "");
  chmodSync(join(deck.home, "token"), 0o644);
  await deck.start();
  assert.deepEqual([deck.token, mode("token")], [token, 0o600]);
  assert.match(deck.operatorKey, /^[0-9a-f]{64}$/);
  assert.equal((await send(deck, "POST /deck/stop", { "X-Hydra-Key": "" })).status, 401);
});
