// Qwen Code, through its preset, against a scripted model.

import { AGENTS } from "./peers.ts";
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Ahp, mint, said, sessionDeck } from "../support/ahp.ts";
import { colour, GREEN } from "../support/hydra.ts";
import { ScriptedModel } from "../support/model.ts";

test("a real agent asks, changes the picture, and resumes after a restart", async (t) => {
  const model = await ScriptedModel.start(t);
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = model.env;
  const PATH = `${join(AGENTS, ".bin")}:${process.env.PATH}`;
  const deck = sessionDeck(t, { OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL: "scripted", PATH });
  // It hides MCP tools until the model has searched for them.
  const name = "mcp__hydra-deck__hydra_block";
  model.will(
    { calls: [{ name: "tool_search", arguments: { query: `select:${name}` } }] },
    { calls: [{ name, arguments: { name: "base", code: GREEN } }] },
  );
  model.otherwise = ({ prompts }) => ({ text: `Green, after ${prompts.at(-1)}` });

  let client = await Ahp.open(await mint(deck));
  const { chat } = await client.create(join(deck.folder, "work"), "qwen");
  await client.start(chat, "make it green");
  const { toolCallId } = await client.request(chat);
  await client.tell(chat, { type: "chat/toolCallConfirmed", toolCallId, approved: true });
  const [turn] = (await client.when(chat, (state) => state.turns.length)).turns;
  assert.equal(turn.state, "complete", JSON.stringify(turn));
  assert.match(said(turn), /^Green/);
  assert.equal(await colour(deck), "00ff00");

  await deck.stop();
  client = await Ahp.open(await mint(deck));
  assert.equal(said(await client.turn(chat, "thanks")), "Green, after thanks");
  const resumed = model.asked.findLast(({ prompts }) => prompts.at(-1) === "thanks");
  assert.ok(resumed.results.length > 0, "the agent has its own history back");
});
