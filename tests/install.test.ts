// The packages, unpacked outside the checkout and run with an empty home.
// HYDRA_DECK_TEST_CARGO_INSTALL=1 adds `cargo install`, which takes as long as a first build.

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { PNG } from "pngjs";
import { BINARY, callTool, ROOT } from "./support/deck.ts";
import { colourOf, GREEN } from "./support/hydra.ts";

function scratch(t: TestContext): string {
  const folder = mkdtempSync(join(tmpdir(), "hydra-deck installed "));
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** With nothing on PATH, so neither Node.js nor the checkout can help. */
async function playsAndRenders(t: TestContext, command: string): Promise<void> {
  const cwd = scratch(t);
  const env = { HOME: cwd, PATH: "", HYDRA_DECK_PORT: "0" };
  const client = new Client({ name: "newcomer", version: "1" });
  try {
    await client.connect(new StdioClientTransport({ command, args: ["mcp"], env, cwd }));
    const written = await callTool(client, "hydra_block", {
      name: "base",
      code: GREEN,
      look: true,
    });
    assert.equal(colourOf(written), "00ff00");
  } finally {
    await client.close();
    spawnSync(command, ["stop"], { env });
  }
  assert.ok(existsSync(join(cwd, ".hydra-deck/history.jsonl")));
  writeFileSync(join(cwd, "sketch.js"), GREEN);
  execFileSync(command, ["render", "sketch.js", "-o", "out.png"], { env, cwd, stdio: "pipe" });
  const { data } = PNG.sync.read(readFileSync(join(cwd, "out.png")));
  assert.equal(data.subarray(0, 3).toString("hex"), "00ff00");
}

test("the packages", async (t) => {
  const folder = scratch(t);
  const env = { ...process.env, PACKAGE_COMPRESSION: "1" };
  execFileSync("bash", [join(ROOT, "scripts/package.sh"), BINARY, folder], { env });
  const made = (ending: string) => readdirSync(folder).find((name) => name.endsWith(ending));

  await t.test("the archive plays, and has the licences of what it holds", async (t) => {
    const tree = join(folder, "tree");
    mkdirSync(tree);
    execFileSync("tar", ["-xf", made(".tar.gz")!, "-C", tree, "--strip-components=1"], {
      cwd: folder,
    });
    await playsAndRenders(t, join(tree, "hydra-deck"));
    const notices = readFileSync(join(tree, "THIRD-PARTY.txt"), "utf8");
    for (const part of [
      /^hydra-synth \S+: AGPL/m,
      /^wgpu \S+: MIT/m,
      /Fabrice Bellard/,
      /Khronos/,
      /SIL OPEN FONT/i,
    ])
      assert.match(notices, part);

    const complete = `. completions/hydra-deck.bash; COMP_WORDS=(hydra-deck show st); COMP_CWORD=2
      $(complete -p hydra-deck | grep -o '_hydra[^ ]*') hydra-deck st show; echo "\${COMPREPLY[@]}"`;
    assert.equal(
      execFileSync("bash", ["-c", complete], { cwd: tree }).toString(),
      "start status\n",
    );
  });

  await t.test("the .deb plays", { skip: !made(".deb") && "there is no dpkg-deb" }, async (t) => {
    execFileSync("dpkg-deb", ["--extract", made(".deb")!, "root"], { cwd: folder });
    await playsAndRenders(t, join(folder, "root/usr/bin/hydra-deck"));
    const depends = execFileSync("dpkg-deb", ["--field", made(".deb")!, "Depends"], {
      cwd: folder,
    });
    assert.match(depends.toString(), /libc6 \(>= [^]*libvulkan1/);
  });
});

const isSlow = !process.env.HYDRA_DECK_TEST_CARGO_INSTALL && "set HYDRA_DECK_TEST_CARGO_INSTALL";

test("cargo install, from the last commit", { skip: isSlow }, async (t) => {
  const root = scratch(t);
  const from = ["--git", pathToFileURL(ROOT).href, "hydra-deck"];
  execFileSync("cargo", ["install", "--locked", "--features", "devices", "--root", root, ...from], {
    cwd: root,
    stdio: "ignore",
  });
  await playsAndRenders(t, join(root, "bin/hydra-deck"));
});
