// Times toolbox calls beside a fresh Python process. docs/toolbox.md has the method.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { callTool, finished } from "../tests/support/deck.ts";
import { Box, module } from "../tests/support/toolbox.ts";
import { median, timed } from "./measure.ts";

const TOOLS = 1000;
const TARGET = 5;
/** The least that a runner of Python tools can do. */
const RUNNER = "import json, sys, nothing; print(json.dumps(nothing.run(**json.load(sys.stdin))))";

const { values } = parseArgs({ options: { rounds: { type: "string", default: "200" } } });
const box = new Box(undefined, {}, { HYDRA_NO_SEED: "1" });

// A version manager's shim would be timed too.
const [python, version] = execFileSync(
  "python3",
  ["-c", "import sys; print(sys.executable); print(sys.version.split()[0])"],
  { encoding: "utf8" },
).split(/\r?\n/);

async function freshPython(): Promise<void> {
  const child = spawn(python, ["-c", RUNNER], { cwd: box.folder, env: {} });
  child.stdin.end("{}");
  assert.equal((await finished(child)).stdout.trim(), "1");
}

try {
  writeFileSync(join(box.folder, "nothing.py"), "def run():\n    return 1\n");
  for (let index = 0; index < TOOLS; index++) {
    box.write(`tool_${index}.js`, `export const description = "Nothing.";\n${module("return 1")}`);
  }
  await box.start();
  await box.call("list_tools");
  await box.stop();
  await box.start();
  const client = await box.mcp();
  const loading = await timed(() => client.listTools());
  await box.create("outer", module(`return (await deck.call("tool_0")).result`, { tools: ["*"] }));

  const returnsOne = async (answer: Promise<Record<string, unknown>>): Promise<void> =>
    assert.equal((await answer).result, 1);
  const some = (round: number): string => `tool_${(round * 37) % TOOLS}`;
  const rows: [string, (round: number) => Promise<unknown>, boolean?][] = [
    ["A fresh Python process", freshPython],
    ["A tool by name, over MCP", (round) => returnsOne(callTool(client, some(round))), true],
    [
      "The same with `run_tool`",
      (round) => returnsOne(callTool(client, "run_tool", { name: some(round) })),
      true,
    ],
    ["The same over REST", (round) => returnsOne(box.call(some(round))), true],
    ["A tool that calls another", () => returnsOne(callTool(client, "outer"))],
    ["`tools/list`", () => client.listTools()],
    ["`create_tool`", (round) => box.create("made", module(`return ${round}`))],
  ];

  // Each row runs in several stretches, so that a passing load falls on all of them.
  const STRETCHES = 5;
  const times = rows.map((): number[] => []);
  for (let stretch = 0; stretch < STRETCHES; stretch++) {
    for (const [index, [, work]] of rows.entries()) {
      while (times[index].length < (Number(values.rounds) * (stretch + 1)) / STRETCHES) {
        times[index].push(await timed(() => work(times[index].length)));
      }
    }
  }

  console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Python ${version}\n`);
  console.log(
    `| With ${TOOLS} tools | Median | Against Python (target ${TARGET}×) |\n|---|---|---|`,
  );
  for (const [index, [name, , isCompared]] of rows.entries()) {
    const ratio = median(times[0]) / median(times[index]);
    const verdict = isCompared ? `${ratio.toFixed(1)}×${ratio < TARGET ? ", missed" : ""}` : "";
    console.log(`| ${name} | ${median(times[index]).toFixed(2)} ms | ${verdict} |`);
  }
  console.log(`| Loading them all, at the first list | ${loading.toFixed(0)} ms | |`);
} finally {
  await box.dispose();
}
