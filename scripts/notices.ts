// Prints the licences of all that the binary holds, from Cargo.lock and package-lock.json.
// It needs the npm packages installed.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const LICENCE_FILE = /^(licen[cs]e|copying|copyright|notice|unlicense)/i;
/** These only run during the build. */
const BUILD_TOOLS = /^(esbuild|@esbuild\/)/;

interface Package {
  name: string;
  version: string;
  license?: string;
  folder: string;
}

interface Crate extends Package {
  source: string | null;
  manifest_path: string;
}

function cargo(...args: string[]): string {
  return execFileSync("cargo", [...args, "--locked"], { maxBuffer: 1 << 28 }).toString();
}

function crates(): Package[] {
  const linked = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", "--all-features");
  const wanted = new Set(linked.match(/^\S+ v\S+/gm));
  const host = execFileSync("rustc", ["--print", "host-tuple"]).toString().trim();
  const metadata = cargo(
    "metadata",
    "--format-version=1",
    "--all-features",
    "--filter-platform",
    host,
  );
  return (JSON.parse(metadata).packages as Crate[])
    .filter(({ name, version, source }) => source && wanted.has(`${name} v${version}`))
    .map((it) => ({ ...it, folder: dirname(it.manifest_path) }));
}

function npmPackages(): Package[] {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  return Object.entries<Package & { dev?: boolean }>(packages)
    .map(([folder, it]) => ({ ...it, folder, name: folder.split("node_modules/").at(-1)! }))
    .filter(({ folder, dev, name }) => folder && !dev && !BUILD_TOOLS.test(name));
}

/** Crates that wrap a C library keep its licence a folder or two down. */
function licenceTexts(folder: string, depth: number): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return depth > 0 ? licenceTexts(path, depth - 1) : [];
    const isText = LICENCE_FILE.test(entry.name) && !/\.(rs|js|py|c|h)$/.test(entry.name);
    return isText ? [readFileSync(path, "utf8").replaceAll("\r\n", "\n").trim()] : [];
  });
}

const users = new Map<string, string[]>();
console.log("hydra-deck holds the packages below. Their licences' texts follow the list.\n");
for (const { name, version, license, folder } of [...crates(), ...npmPackages()]) {
  console.log(`${name} ${version}: ${license ?? "see its text"}`);
  for (const text of new Set(licenceTexts(folder, name.endsWith("-sys") ? 2 : 0)))
    users.set(text, [...(users.get(text) ?? []), name]);
}
for (const [text, names] of users)
  console.log(`\n${"=".repeat(80)}\n${names.join(", ")}\n\n${text}`);
