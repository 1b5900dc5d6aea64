// The commands that run and reach a deck, and their settings.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PNG } from "pngjs";
import { bystander } from "./support/bystander.ts";
import { Deck, finished, isAlive, until } from "./support/deck.ts";

test("with no deck, status and call say how to start one, and stop is content", async (t) => {
  const deck = new Deck(t);
  const status = await deck.cli(["status"]);
  assert.equal(status.code, 1);
  assert.match(status.stderr, /No deck is running.*hydra-deck serve/);
  const call = await deck.cli(["call", "hydra_state"]);
  assert.deepEqual([call.code, JSON.parse(call.stdout).error], [1, "unreachable"]);
  assert.equal((await deck.cli(["stop"])).code, 0);
  assert.ok(!existsSync(deck.home));
});

test("serve runs in the foreground until it is stopped or signalled", async (t) => {
  const deck = new Deck(t);
  for (const ending of ["stop", "SIGINT", "SIGTERM"] as const) {
    const child = deck.spawn(["serve"]);
    const served = finished(child);
    await until(() => existsSync(join(deck.home, "running.json")));
    assert.equal(JSON.parse((await deck.cli(["status", "--json"])).stdout).pid, child.pid);
    await deck.mcpOverHttp();
    if (ending === "stop") await deck.stop();
    else child.kill(ending);
    const { code, stderr } = await served;
    assert.equal(code, 0);
    assert.match(stderr, /is at http:\/\/127\.0\.0\.1:\d+[^]*INFO stopped/);
    assert.doesNotMatch(stderr, /still open/);
  }
});

test("a home has one deck, and a port one program", async (t) => {
  const deck = await Deck.start(t);
  const second = await deck.cli(["serve"]);
  assert.equal(second.code, 2);
  assert.match(second.stderr, /already running/);
  const { pid } = deck;
  await deck.start();
  assert.equal(deck.pid, pid);

  const other = await bystander(t);
  for (const [port, holder] of [
    [deck.port, "a deck with another home"],
    [other.port, "another program"],
  ]) {
    for (const command of ["serve", "doctor"]) {
      const { code, stdout, stderr } = await new Deck(t, { HYDRA_DECK_PORT: `${port}` }).cli([
        command,
      ]);
      assert.notEqual(code, 0);
      assert.match(stdout + stderr, new RegExp(`Port ${port} is taken by ${holder}`));
    }
  }
  await deck.stop();
  await until(() => !isAlive(pid));
});

test("serve --welcome shows a picture and how to connect", async (t) => {
  const deck = new Deck(t, { DISPLAY: "", WAYLAND_DISPLAY: "" });
  const { code, stdout } = await deck.cli(["serve", "--welcome", "--detach"]);
  assert.equal(code, 0);
  assert.match(stdout, /hydra-deck connect claude-code/);
  assert.ok(stdout.includes(`${deck.url}/`), stdout);
  const { data } = PNG.sync.read((await deck.call("hydra_look")).pictures[0]);
  assert.ok(new Set(data).size > 100, "the picture is not blank");
});

test("call", async (t) => {
  const deck = await Deck.start(t);
  const call = async (args: string[], input?: string) => {
    const { code, stdout } = await deck.cli(["call", ...args], { input });
    return { exit: code, ...JSON.parse(stdout) };
  };

  await t.test("takes JSON, pairs, files and stdin, and writes as an agent", async () => {
    writeFileSync(
      join(deck.folder, "my sketch.js"),
      Buffer.from("\ufeffosc(3).out() // é", "utf16le"),
    );
    for (const [args, input] of [
      [['{"name": "a", "code": "x = 1; osc(1).out()"}']],
      [["name=b", "code=x = 2; osc(2).out()", "take=false"]],
      [["name=c", "code=@my sketch.js"]],
      [["-"], '{"name": "d", "code": "osc(4).out()"}'],
    ] as [string[], string?][]) {
      assert.equal((await call(["hydra_block", ...args], input)).exit, 0, args[0]);
    }
    const { blocks } = await call(["hydra_document"]);
    assert.deepEqual(
      blocks.map(({ code, author }) => `${author}: ${code}`),
      [
        "agent: x = 1; osc(1).out()",
        "agent: x = 2; osc(2).out()",
        "agent: osc(3).out() // é",
        "agent: osc(4).out()",
      ],
    );
    assert.match((await deck.cli(["status"])).stdout, /is running at[^]*block +d by agent/);
  });

  await t.test("exits with 1 on a refusal", async () => {
    for (const [args, say] of [
      [["hydra_block", "name=a", "code=oscc().out()"], /oscc/],
      [["hydra_block", "{name: a}"], /not JSON/],
      [["hydra_block", "name=a", "b"], /"b" is not NAME=VALUE/],
      [["hydra_block", "@absent.json"], /Cannot read @absent\.json/],
      [["stop"], /no tool called "stop"/],
    ] as [string[], RegExp][]) {
      const answer = await call(args);
      assert.deepEqual([answer.exit, answer.ok], [1, false]);
      assert.match(answer.say, say);
    }
  });

  await t.test("saves pictures and prints their paths", async () => {
    const kept = await call(["hydra_look", "max_width=200"]);
    assert.ok(kept.pictures[0].path.startsWith(deck.home));
    assert.equal(PNG.sync.read(readFileSync(kept.pictures[0].path)).width, 200);
    const named = await call(["hydra_look", "-o", "look.png"]);
    assert.deepEqual(named.pictures, [
      { mime_type: "image/png", path: join(deck.folder, "look.png") },
    ]);
    assert.equal(PNG.sync.read(readFileSync(named.pictures[0].path)).width, 640);
  });
});

test("config.json reads the same however it was saved, and variables override it", async (t) => {
  const deck = new Deck(t, { HYDRA_DECK_PORT: "" });
  mkdirSync(deck.home);
  const text = '{\r\n  "port": 0,\r\n  "token": "from the file",\r\n  "safe_mode": false\r\n}\r\n';
  const utf16 = () => Buffer.from(`\ufeff${text}`, "utf16le");
  for (const bytes of [
    Buffer.from(text),
    Buffer.from(`\ufeff${text}`),
    utf16(),
    utf16().swap16(),
  ]) {
    writeFileSync(join(deck.home, "config.json"), bytes);
    await deck.start();
    const status = await fetch(`${deck.url}/deck/status`, {
      headers: { "X-Hydra-Token": "from the file" },
    });
    assert.equal((await status.json()).safe_mode, false);
    await deck.stop();
  }
  await deck.cli(["serve", "--detach"], { env: { HYDRA_DECK_TOKEN: "from the variable" } });
  assert.equal(deck.token, "from the variable");
  assert.equal((await deck.cli(["call", "list_tools"])).code, 0);
  await deck.stop();
  const { code, stderr } = await deck.cli(["serve"], { env: { HYDRA_DECK_PORT: "eighty" } });
  assert.equal(code, 2);
  assert.match(stderr, /HYDRA_DECK_PORT must be a port number from 0 to 65535, not "eighty"/);
});

test("doctor draws a frame, and says how to mend what is broken", async (t) => {
  const deck = new Deck(t);
  const healthy = await deck.cli(["doctor"]);
  assert.equal(healthy.code, 0, healthy.stdout);
  assert.match(healthy.stdout, /^ok +engine/m);
  assert.match(healthy.stdout, /^(ok|note) +ffmpeg +version/m);
  for (const topic of ["ndi", "displays", "sound", "midi", "camera"]) {
    assert.match(healthy.stdout, new RegExp(`^(ok|note) +${topic} +\\S`, "m"));
  }

  writeFileSync(join(deck.home, "config.json"), '{"tokn": "x"}');
  mkdirSync(join(deck.folder, ".cursor"));
  const moved = { mcpServers: { "hydra-deck": { command: join(deck.folder, "gone") } } };
  writeFileSync(join(deck.folder, ".cursor/mcp.json"), JSON.stringify(moved));
  const { code, stdout } = await deck.cli(["doctor"]);
  assert.equal(code, 1);
  assert.match(stdout, /^FAIL +settings .*did you mean "token"/m);
  assert.match(stdout, /^FAIL +clients .*\n +Run `hydra-deck connect cursor` again/m);
});
