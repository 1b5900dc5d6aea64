// `connect`, on settings files in a scratch HOME.

import assert from "node:assert/strict";
import {
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { BINARY, Deck } from "./support/deck.ts";

const command = realpathSync(BINARY);

/** Connects `client` through a file that holds `before`. */
async function connect(t: TestContext, client: string, before: string | Buffer, ...args: string[]) {
  const deck = new Deck(t, { HYDRA_DECK_HOME: "", HYDRA_DECK_PORT: "" });
  const path = join(deck.folder, "settings");
  writeFileSync(path, before);
  const result = await deck.cli(["connect", client, "--file", path, ...args]);
  return { code: result.code, stderr: result.stderr, after: readFileSync(path, "utf8") };
}

test("each client gets an entry in its own file, once", async (t) => {
  const deck = new Deck(t);
  const env = { HYDRA_DECK_HOME: deck.home, HYDRA_DECK_PORT: "0" };
  const plain = { command, args: ["mcp"], env };
  for (const [client, file, section, entry] of [
    ["claude-code", "/.claude.json", "mcpServers", { type: "stdio", ...plain }],
    ["claude-desktop", "/Claude/claude_desktop_config.json", "mcpServers", plain],
    ["cursor", "/.cursor/mcp.json", "mcpServers", plain],
    ["gemini", "/.gemini/settings.json", "mcpServers", plain],
    [
      "opencode",
      "/opencode/opencode.json",
      "mcp",
      { type: "local", command: [command, "mcp"], environment: env },
    ],
    ["vscode", "/Code/User/mcp.json", "servers", { type: "stdio", ...plain }],
    ["windsurf", "/.codeium/windsurf/mcp_config.json", "mcpServers", plain],
    ["zed", "/zed/settings.json", "context_servers", plain],
  ] as const) {
    const path = (await deck.cli(["connect", client])).stdout.match(
      /^Added hydra-deck to (.*)\. Restart/,
    )[1];
    assert.ok(path.startsWith(deck.folder) && path.endsWith(file), path);
    assert.deepEqual(JSON.parse(readFileSync(path, "utf8")), {
      [section]: { "hydra-deck": entry },
    });
    assert.match((await deck.cli(["connect", client])).stdout, /already has/);
  }
  await deck.cli(["connect", "codex"]);
  assert.equal((await deck.cli(["connect"])).stdout.match(/\(connected\)/g).length, 9);
});

test("--print changes nothing", async (t) => {
  const deck = new Deck(t);
  const { stdout } = await deck.cli(["connect", "cursor", "--print", "--toolsets", "hydra"]);
  assert.deepEqual(JSON.parse(stdout).mcpServers["hydra-deck"].args, [
    "mcp",
    "--toolsets",
    "hydra",
  ]);
  assert.deepEqual(readdirSync(deck.folder), []);
});

test("JSON settings keep their comments, numbers, line ends and the user's own choices", async (t) => {
  const settings = (program: string) =>
    `// Mine é\r\n{\r\n\t"big": 12345678901234567890.10, /* keep */\r\n\t"context_servers": {\r\n` +
    `\t\t"other": { "command": "x" },\r\n\t\t"hydra-deck": { "command": ${JSON.stringify(program)}, ` +
    `"args": ["mcp", "--toolsets", "all"], "env": { "A": "1" } },\r\n\t},\r\n}\r\n`;
  const old = settings("/old/place");
  for (const before of [old, `\ufeff${old}`, Buffer.from(`\ufeff${old}`, "utf16le")]) {
    assert.equal((await connect(t, "zed", before)).after, settings(command));
  }
});

test("TOML settings keep their comments and line ends", async (t) => {
  const before = '# Mine\r\nmodel = "x" # keep\r\n\r\n[mcp_servers.other]\r\ncommand = "y"\r\n';
  const added = `\r\n[mcp_servers.hydra-deck]\r\ncommand = "${command}"\r\nargs = ["mcp"]\r\n`;
  assert.equal((await connect(t, "codex", before)).after, before + added);
  const moved = before + added.replace(command, "/old/place");
  assert.equal((await connect(t, "codex", moved)).after, before + added);
});

test("a file that cannot be understood is left alone", async (t) => {
  for (const [client, before, cause] of [
    ["cursor", '{"mcpServers": {', /line 1/],
    ["cursor", '{"mcpServers": []}', /"mcpServers" is not an object/],
    ["cursor", "[]", /not an object/],
    ["cursor", Buffer.from('{"é": 1}', "latin1"), /not UTF-8/],
    ["codex", "mcp_servers = 3", /"mcp_servers" is not a table/],
  ] as const) {
    const { code, stderr, after } = await connect(t, client, before);
    assert.deepEqual([code, after], [2, before.toString()]);
    assert.match(stderr, cause);
  }
});

test("a linked, private settings file stays linked and private", async (t) => {
  const deck = new Deck(t);
  const [real, link] = [join(deck.folder, "dotfiles.json"), join(deck.folder, ".claude.json")];
  writeFileSync(real, '{"theme": "dark"}', { mode: 0o600 });
  symlinkSync(real, link);
  await deck.cli(["connect", "claude-code"]);
  assert.ok(lstatSync(link).isSymbolicLink());
  assert.equal(statSync(real).mode & 0o777, 0o600);
  assert.deepEqual(Object.keys(JSON.parse(readFileSync(real, "utf8"))), ["theme", "mcpServers"]);
});

test("connect http prints what the deck then accepts", async (t) => {
  const deck = new Deck(t);
  const entry = async () =>
    JSON.parse((await deck.cli(["connect", "http"])).stdout).mcpServers["hydra-deck"];
  const { headers } = await entry();
  await deck.start();
  assert.deepEqual(await entry(), { type: "http", url: `${deck.url}/mcp`, headers });
  assert.equal((await fetch(`${deck.url}/deck/status`, { headers })).status, 200);
});
