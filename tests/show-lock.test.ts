// The show lock: what passes it, what it survives, and who ends it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { type Answer, callTool, Deck, until } from "./support/deck.ts";
import { argumentSets, doors, toolboxDoor } from "./support/doors.ts";
import {
  accepted,
  blocks,
  BLUE,
  colour,
  GREEN,
  OPERATOR,
  RED,
  refused,
  smallDeck,
  write,
} from "./support/hydra.ts";

async function lock(deck: Deck, ...rules: string[]): Promise<void> {
  const { code, stderr } = await deck.cli([
    "show",
    "start",
    ...rules.flatMap((it) => ["--allow", it]),
  ]);
  assert.equal(code, 0, stderr);
}

const locked = (deck: Deck, tool: string, args = {}) =>
  refused("show_locked", deck.call(tool, args));

/** All that the deck has stored, and what it holds only in memory. */
async function everything(deck: Deck): Promise<object> {
  const files = readdirSync(deck.home, { recursive: true, withFileTypes: true })
    .filter(
      (it) =>
        it.isFile() &&
        !/^(journal|watchdog|deck\.log|document|look-|in-use|show\.json)/.test(it.name),
    )
    .map((it) => join(it.parentPath, it.name))
    .map((path) => [path, createHash("sha1").update(readFileSync(path)).digest("hex")]);
  const { on, allow, allow_strobes, fps } = await deck.call("show_status");
  const [{ change, settings }, { knobs }] = [
    await deck.call("hydra_document"),
    await deck.call("hydra_knob"),
  ];
  const [{ outputs }, { recording }] = [
    await deck.call("hydra_video_out"),
    await deck.call("hydra_record"),
  ];
  return {
    files,
    on,
    allow,
    allow_strobes,
    fps,
    change,
    settings,
    knobs,
    outputs,
    recording,
    colour: await colour(deck),
  };
}

test("no tool in the registry changes anything through any door", async (t) => {
  const deck = new Deck(t, { OHZI_MCP_PORT: "0", HYDRA_NO_SEED: "1" });
  await deck.start();
  await accepted(deck.call("hydra_transport", { width: 160, height: 90 }));
  await write(deck, "base", `solid(knob("base", 0.5), 0, 1).out()`);
  await accepted(deck.call("hydra_block", { name: "base", code: RED, at: "cue" }));
  const toolbox = await toolboxDoor(deck);
  await lock(deck);
  const listing = await fetch(`${deck.url}/deck/tools`, {
    headers: { "X-Hydra-Key": deck.operatorKey },
  });
  const { tools } = (await listing.json()) as { tools: Answer[] };
  const before = await everything(deck);

  const entries = Object.entries({ ...(await doors(deck)), toolbox });
  const passed = new Set<string>();
  for (const tool of tools.filter((it) => !it.is_written)) {
    const sets = argumentSets(tool.arguments);
    // A read only has to leave the deck as it was, which one door shows.
    const calls = tool.effect === "read" ? entries.slice(0, 1) : entries;
    for (const args of tool.effect === "read" ? sets.slice(0, 1) : sets) {
      const answers = await Promise.all(calls.map(([, call]) => call(tool.name, args)));
      const errors = answers.map(({ error }) => error);
      const what = `${tool.name} ${JSON.stringify(args)}`;
      assert.equal(new Set(errors).size, 1, `${what} gave ${errors}`);
      if (tool.effect === "destructive") assert.equal(errors[0], "safe_mode", what);
      if (tool.effect !== "read" && !/^(show_locked|safe_mode|operator_only)$/.test(errors[0]))
        passed.add(tool.name);
    }
  }
  assert.deepEqual(await everything(deck), before);
  // Each of these has calls that only read, or that pass the gate again. A new tool is not here.
  const mayRead = `batch_execute bridge_router_call bridge_send bridge_set_mode hydra_audio hydra_cue
    hydra_knob hydra_midi hydra_osc hydra_record hydra_transport hydra_video_out par_set
    render_screenshot run_tool set_light set_material set_object show_start td_receive_hydra`;
  assert.deepEqual([...passed].sort(), mayRead.split(/\s+/));
  const { entries: journal } = await deck.call("show_journal", { limit: 1000, tool: "hydra_hush" });
  const outcomes = new Set(journal.map((it: Answer) => `${it.role} ${it.door} ${it.outcome}`));
  assert.deepEqual(
    [...outcomes].sort(),
    ["mcp", "rest", "toolbox"].map((door) => `agent ${door} show_locked`),
  );
});

test("what a rule names passes every door, and the operator is never locked", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "fx-é", RED);
  await write(deck, "base", `solid(knob("glow", 0.2), knob("tint", 0)).out(o1)`);
  await lock(deck, "block:fx*", "knob:glow=0..0.5", "hydra_tap");
  for (const call of Object.values(await doors(deck))) {
    await accepted(call("hydra_block", { name: " fx-e\u0301 ", code: GREEN }));
    await accepted(call("hydra_crossfade", { name: "fx-é", code: BLUE, seconds: 0.01 }));
    await accepted(call("hydra_knob", { name: "glow", value: "0.5" }));
    await accepted(call("hydra_tap", { learn: false }));
    await refused("show_locked", call("hydra_knob", { name: "glow", value: 0.51 }));
    await refused("show_locked", call("hydra_knob", { name: "glow", value: 0.1, learn: true }));
    await refused("show_locked", call("hydra_knob", { name: "tint", value: 0.1 }));
    await refused("show_locked", call("hydra_block", { name: "FX-é", code: GREEN }));
  }
  await until(async () => (await colour(deck)) === "0000ff");
  assert.match(
    (await deck.call("show_status")).say,
    /only block:fx\*, knob:glow=0\.\.0\.5, hydra_tap/,
  );
  await write(deck, "base", `speed = 2; render(o2); ${"solid(1, 1, 0).out(o2)"}`, OPERATOR);
  assert.equal(await colour(deck), "ffff00");
  await accepted(deck.call("hydra_hush", {}, OPERATOR));
});

async function confined(t: TestContext): Promise<Deck> {
  const deck = await smallDeck(t);
  await write(deck, "fx", "solid(1, 0, 0).out(o1)");
  await write(deck, "clock", "speed = 2; osc().out(o3)");
  await write(
    deck,
    "base",
    `setFunction({ name: "own", type: "color", inputs: [], glsl: "return _c0;" });
    update = () => {}; src(o1).own().brightness(knob("glow", 0)).out()`,
    OPERATOR,
  );
  await lock(deck, "block:fx*", "block:clock");
  return deck;
}

test("an allowed block keeps to what it had", async (t) => {
  const deck = await confined(t);
  const OWN = "solid(0, 1, 0).out(o1)";
  for (const reach of [
    "osc().out(o0)",
    "osc().out(o2)",
    "osc().out()",
    "render(o1)",
    "render()",
    "speed = 3",
    "bpm = 99",
    "fps = 1",
    "time = 0",
    "setResolution(64, 64)",
    "hush()",
    "s0.clear()",
    "a.setBins(2)",
    "update = () => {}",
    "osc = 1",
    "knob('glow', 1)",
    "knob.set('glow', 1)",
    "setFunction({ name: 'own', type: 'color', inputs: [], glsl: 'return vec4(1.);' })",
    "setFunction({ name: 'src', type: 'src', inputs: [], glsl: 'return vec4(1.);' })",
    "setTimeout(() => render(o1), 3600e3)",
    "osc(() => (speed = 3)).out(o1)",
    "setTimeout(() => (noise = 0.5), 100)",
    "afterUpdate = () => (shape = time)",
    "new P5()",
  ])
    await locked(deck, "hydra_block", { name: "fx", code: `${OWN}; ${reach}`, validate: false });
  assert.deepEqual((await locked(deck, "hydra_block", { name: "fx2", code: OWN })).outputs, []);
  assert.equal(await colour(deck), "ff0000");

  await write(deck, "clock", "speed = 2; noise().out(o3)");
  for (const code of ["noise().out(o3)", "speed = 1; noise().out(o3)"])
    await locked(deck, "hydra_block", { name: "clock", code });
  await locked(deck, "hydra_drop", { name: "clock" });

  // It may rest, use knobs of its own, and come back.
  await write(deck, "fx", "knob('mine', 1)");
  await write(deck, "fx", OWN);
  assert.equal(await colour(deck), "00ff00");
  await write(deck, "takeover", "solid(0, 0, 1).out(o1)", OPERATOR);
  await locked(deck, "hydra_block", { name: "fx", code: OWN });
});

test("an allowed block cannot edit its knob past a rule's range", async (t) => {
  const deck = await smallDeck(t);
  const fx = (knobs: string) => ({ name: "fx", code: `solid(${knobs}).out()` });
  await accepted(deck.call("hydra_block", fx("knob('glow', 0.9), knob('free', 0)")));
  await lock(deck, "block:fx", "knob:gl*=0..0.5");
  await accepted(deck.call("hydra_block", fx("knob('glow', 0.9), knob('free', 1)")));
  await accepted(deck.call("hydra_knob", { name: "glow", value: 0.1 }));
  for (const past of [
    "knob('glow', 0.8)",
    "() => knob('glow', 0.8)()",
    "knob('glow', 0.9, { min: 0.7 })",
    "knob('gleam', 0.8)",
  ])
    for (const tool of ["hydra_check", "hydra_block"])
      assert.match((await locked(deck, tool, fx(past))).say, /the knob "gl\w+" at 0\.[89]/);
  await accepted(deck.call("hydra_block", fx("knob('glow', 0.4, { max: 2 })")));
  assert.equal((await deck.call("hydra_knob")).knobs[0].value, 0.4);
});

test("an allowed block cannot bring its knob back to where it was left, past a rule's range", async (t) => {
  const deck = await smallDeck(t);
  const fx = (value: number) => ({ name: "fx", code: `solid(knob('glow', ${value})).out()` });
  await accepted(deck.call("hydra_block", fx(0.3)));
  await accepted(deck.call("hydra_knob", { name: "glow", value: 0.9 }));
  // A link holds the knobs, so this stores the move.
  await accepted(deck.call("hydra_share_url"));
  await accepted(deck.call("hydra_block", fx(0.2)));
  await lock(deck, "block:fx", "knob:glow=0..0.5");
  assert.match((await locked(deck, "hydra_block", fx(0.3))).say, /the knob "glow" at 0\.9/);
  await accepted(deck.call("hydra_block", fx(0.31)));
});

test("a check or a preview says what the lock would make of the write", async (t) => {
  const deck = await confined(t);
  const [own, other] = ["solid(0, 1, 0).out(o1)", "solid(0, 1, 0).out(o0)"];
  for (const tool of ["hydra_check", "hydra_preview"]) {
    assert.deepEqual((await accepted(deck.call(tool, { name: "fx", code: own }))).warnings, []);
    for (const draft of [
      { name: "fx", code: other },
      { code: `// @block fx\n${other}` },
      { name: "clock", code: "osc().out(o3)" },
    ])
      await locked(deck, tool, draft);
    await accepted(deck.call(tool, { name: "fx", code: other }, OPERATOR));
    for (const draft of [{ name: "base" }, {}, { alone: true }]) {
      const [warning] = (await accepted(deck.call(tool, { code: other, ...draft }))).warnings;
      assert.match(`${warning.kind}: ${warning.message}`, /^locked: .*no rule allows writing/);
    }
  }
});

test("starting a show names the rules that match nothing", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "fx", "osc(knob('glow', 0.9)).out()");
  const rules = ["block:f*", "block:bse", "knob:glow=0..0.5", "knob:gow", "hydra_tap"];
  const { stdout } = await deck.cli(["show", "start", "--allow", ...rules]);
  assert.match(stdout, /^Nothing in the piece matches block:bse, knob:gow\.$/m);
});

test("what a dry run cannot foresee is stopped live, after a restart too", async (t) => {
  const deck = await confined(t);
  const code = `solid(0, 1, 0).out(o1);
    afterUpdate = () => { if (knob("glow")() > 0) { try { solid().out(o0) } catch {} speed = 9 } }`;
  await write(deck, "fx", code);
  await deck.kill();
  await deck.start();
  await accepted(deck.call("hydra_knob", { name: "glow", value: 0.001, look: true }, OPERATOR));
  await until(async () =>
    (await deck.call("hydra_state")).warnings.some((it: Answer) => /change speed/.test(it.message)),
  );
  assert.equal((await deck.call("hydra_state")).speed, 2);
  assert.equal(await colour(deck), "00ff00");
});

test("during a show, an agent's write must fit the frame's budget", async (t) => {
  const deck = await smallDeck(t);
  const SLOW =
    "solid(() => { const end = Date.now() + 45; while (Date.now() < end); return 1 }).out()";
  const { frame_ms, budget_ms } = await write(deck, "fx", SLOW);
  assert.ok(frame_ms >= 40 && budget_ms === 33.3);
  await write(deck, "fx", GREEN);
  await lock(deck, "block:fx");
  assert.ok(
    (await refused("too_heavy", deck.call("hydra_block", { name: "fx", code: SLOW }))).frame_ms >=
      40,
  );
  assert.equal(await colour(deck), "00ff00");
  await accepted(deck.call("show_operate", { fps: 2 }, OPERATOR));
  assert.equal((await write(deck, "fx", SLOW)).budget_ms, 500);
});

test("rules narrow and never widen, and a write that waited meets the new ones", async (t) => {
  const deck = await smallDeck(t);
  await write(deck, "fx1", RED);
  await accepted(deck.call("hydra_transport", { bpm: 10 }));
  await write(deck, "clock", "time = 3");
  const waiting = deck.call("hydra_block", { name: "fx1", code: GREEN, at: "beat" });
  await sleep(500);
  assert.equal(
    (await refused("bad_rule", deck.call("show_start", { allow: ["hydra_hsuh"] }))).hint,
    "Did you mean hydra_hush?",
  );
  await accepted(deck.call("show_start", { allow: ["block:fx*", "knob:glow"] }));
  await accepted(deck.call("show_start", { allow: ["block:fx2", "knob:glow=0..1"] }));
  for (const as of [{}, OPERATOR])
    for (const wider of ["block:fx*", "knob:glow", "hydra_hush"])
      await refused("show_locked", deck.call("show_start", { allow: [wider] }, as));
  await refused("show_locked", waiting);
  assert.equal((await blocks(deck)).fx1, RED);
});

test("the lock survives restarts, and fails closed", async (t) => {
  const deck = await smallDeck(t);
  const file = join(deck.home, "show.json");
  await write(deck, "fx", RED);
  await lock(deck, "block:fx");
  const good = readFileSync(file, "utf8");
  const restartWith = async (content?: string | Buffer): Promise<Answer> => {
    if (content === undefined) rmSync(file);
    else writeFileSync(file, content);
    await locked(deck, "hydra_hush");
    await deck.kill();
    await deck.start();
    await locked(deck, "hydra_hush");
    return deck.call("show_status");
  };
  for (const same of [good, Buffer.from(`\ufeff${good.replaceAll("\n", "\r\n")}`, "utf16le")])
    assert.deepEqual((await restartWith(same)).allow, ["block:fx"]);
  const newer = good.replace('"version": 1', '"version": 2');
  for (const broken of [
    "",
    good.slice(0, 60),
    '{"version": 1}',
    good.replace("block:fx", "blok:"),
    newer,
    undefined,
  ]) {
    const { on, allow, notes } = await restartWith(broken);
    assert.deepEqual({ on, allow }, { on: true, allow: [] });
    assert.match(notes[0], /^show\.json .* agents may change nothing/);
  }
  assert.match((await deck.cli(["watch", "--once"])).stdout, /lock_failed_closed/);
  assert.equal((await deck.cli(["show", "end"])).code, 0);
  await deck.kill();
  await deck.start();
  await accepted(deck.call("hydra_hush"));
});

test("only the operator ends a show, at the deck or by answering their client", async (t) => {
  const deck = await smallDeck(t);
  const isOn = async () => (await deck.call("show_status")).on;
  await lock(deck);
  await refused("bad_arguments", deck.call("show_end", { confirm: "END SHOW" }));
  for (const call of Object.values(await doors(deck)))
    await refused("show_locked", call("show_end", {}));

  const asks = { elicitation: { form: {} } };
  for (const client of [await deck.mcp([], asks), await deck.mcpOverHttp("", asks)]) {
    await lock(deck);
    const answerWith = (reply: object): Promise<Answer> => {
      client.setRequestHandler(
        ElicitRequestSchema,
        ({ params }) => (assert.match(params.message, /end the show/), reply),
      );
      return callTool(client, "show_end");
    };
    for (const no of [
      { action: "decline" },
      { action: "cancel" },
      { action: "accept", content: { agree: false } },
    ])
      await refused("show_locked", answerWith(no));
    assert.ok(await isOn());
    await accepted(answerWith({ action: "accept", content: { agree: true } }));
    assert.ok(!(await isOn()));
    const [entry] = (await deck.call("show_journal")).entries;
    assert.deepEqual(
      [entry.tool, entry.role, entry.door, entry.outcome],
      ["show_end", "operator", "mcp", "ok"],
    );
  }
});
