// Real VS Code, in Chromium. SCREENSHOT=docs/vscode.png keeps its picture.

import { NODE, VSCODE } from "./peers.ts";
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Ahp, mint, said, sessionDeck } from "../support/ahp.ts";
import { launchChromium } from "../support/browser.ts";
import { until } from "../support/deck.ts";
import { colour, GREEN } from "../support/hydra.ts";
import { ScriptedModel } from "../support/model.ts";

// Nothing else is in this network.
const ADDRESS = "127.0.0.1:8080";

function writeSettings(folder: string, settings: object): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "settings.json"), JSON.stringify(settings));
}

test("VS Code lists a session, shows its history, prompts, approves and cancels", async (t) => {
  const model = await ScriptedModel.start(t);
  const origin = { HYDRA_AHP_ALLOWED_ORIGINS: `http://${ADDRESS}`, HYDRA_AHP_LOG_LEVEL: "debug" };
  const deck = sessionDeck(undefined, { ...model.env, ...origin });
  const [work, data] = [join(deck.folder, "work"), join(deck.folder, "vscode")];
  const flags = ["telemetry", "update-check", "workspace-trust"].map((it) => `--disable-${it}`);
  const printed = JSON.parse(`{${(await deck.cli(["token", "mint", "hydra-deck"])).stdout}}`);
  const hosts = printed["chat.remoteAgentHosts"];
  writeSettings(join(work, ".vscode"), { "chat.workspaceRemoteAgentHosts": hosts });
  writeSettings(join(data, "User"), {
    "chat.disableAIFeatures": false,
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "maximized",
  });
  const server = spawn(
    NODE,
    [VSCODE, "--auth", "none", "--bind-addr", ADDRESS, "--user-data-dir", data, ...flags],
    {
      env: { HOME: deck.folder, PATH: process.env.PATH, EXTENSIONS_GALLERY: "{}" },
      stdio: "ignore",
      detached: true,
    },
  );
  const browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 1100, height: 820 } });
  t.after(async () => {
    await browser.close();
    process.kill(-server.pid, "SIGKILL");
    await deck.dispose();
  });

  const client = await Ahp.open(await mint(deck));
  const { chat } = await client.create(work, "deck");
  model.will({ text: "Nothing yet: the picture is black." });
  await client.turn(chat, "What is playing?");

  await until(() => fetch(`http://${ADDRESS}/healthz`).catch(() => false), 60_000);
  page.setDefaultTimeout(20_000);
  await page.goto(`http://${ADDRESS}/?folder=${work}`);
  await page.getByText("What is playing?").first().click({ timeout: 50_000 });
  await page.getByText("Nothing yet: the picture is black.").first().waitFor();

  const prompt = async (text: string) => {
    await page.locator(".interactive-input-editor").first().click();
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  };
  const call = { name: "hydra_block", arguments: { name: "base", code: GREEN } };
  model.will({ text: "One block will do it.", calls: [call] }, { text: "It is green now." });
  await prompt("Make it green");
  const allow = page.getByRole("button", { name: /^Allow/ }).first();
  await allow.waitFor();
  assert.equal(await colour(deck), "000000");
  if (process.env.SCREENSHOT) {
    await page.waitForTimeout(2000);
    await page.screenshot({ path: process.env.SCREENSHOT });
  }
  await allow.click();
  await page.getByText("It is green now.").first().waitFor();
  assert.equal(await colour(deck), "00ff00");

  model.will({ text: "Let me think about that for a long while. ", hold: new Promise(() => {}) });
  await prompt("Now surprise me");
  await client.when(chat, (state) => said(state.activeTurn));
  await page
    .getByRole("button", { name: /^(Cancel|Stop)/ })
    .first()
    .click();
  const { turns } = await client.when(chat, (state) => state.turns.length === 3);
  assert.deepEqual(
    turns.map((turn) => [turn.message.text, turn.state]),
    [
      ["What is playing?", "complete"],
      ["Make it green", "complete"],
      ["Now surprise me", "cancelled"],
    ],
  );

  await page.getByRole("button", { name: "New Session", exact: true }).click();
  await page.getByText("Build with Agent").waitFor();
  model.will({ text: "Ready for the second set." });
  await prompt("Start afresh");
  await page.getByText("Ready for the second set.").first().waitFor();
  assert.match((await deck.cli(["session", "attach"])).stdout, /^Ready for the second set/);
});
