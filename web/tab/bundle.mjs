// Bundles all that runs in a browser.
// Usage: node bundle.mjs FOLDER, where FOLDER holds node_modules and receives web/.
import { createHash } from "node:crypto";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const folder = process.argv[2];
const outdir = join(folder, "web");
const esbuild = createRequire(join(folder, "package.json"))("esbuild");
const source = (path) => fileURLToPath(new URL(path, import.meta.url));

const entryPoints = {
  runtime: "stage/main.ts",
  page: "../page/main.ts",
  out: "../page/out.ts",
  bridge: "../foreign/bridge.ts",
  content: "../foreign/content.ts",
  relay: "../foreign/relay.ts",
  worker: "../foreign/worker.ts",
};

const { outputFiles } = await esbuild.build({
  entryPoints: Object.entries(entryPoints).map(([out, path]) => ({ out, in: source(path) })),
  outdir,
  write: false,
  nodePaths: [join(folder, "node_modules")],
  alias: { meyda: source("../engine/unused.ts"), "raf-loop": source("../engine/unused.ts") },
  define: { global: "globalThis" },
  loader: { ".woff2": "dataurl" },
  bundle: true,
  target: "es2022",
  minifyWhitespace: true,
  legalComments: "none",
  logLevel: "error",
});

const hash = outputFiles.reduce((sum, file) => sum.update(file.text), createHash("sha256"));
const version = hash.digest("hex").slice(0, 16);
mkdirSync(outdir, { recursive: true });
for (const { path, text } of outputFiles)
  writeFileSync(path, text.replaceAll("WEB_VERSION", version));
writeFileSync(join(outdir, "version"), version);
copyFileSync(join(folder, "node_modules/p5/lib/p5.min.js"), join(outdir, "p5.js"));
