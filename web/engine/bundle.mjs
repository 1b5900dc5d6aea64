// Bundles the runtime and hydra-synth into the one script that the engine embeds.
// Usage: node bundle.mjs FOLDER, where FOLDER holds node_modules and receives runtime.js.
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const folder = process.argv[2];
const esbuild = createRequire(join(folder, "package.json"))("esbuild");
const source = (path) => fileURLToPath(new URL(path, import.meta.url));

await esbuild.build({
  entryPoints: [source("main.ts")],
  outfile: join(folder, "runtime.js"),
  nodePaths: [join(folder, "node_modules")],
  alias: {
    regl: source("regl.ts"),
    meyda: source("unused.ts"),
    "raf-loop": source("unused.ts"),
  },
  bundle: true,
  format: "esm",
  target: "es2023",
  minifyWhitespace: true,
  legalComments: "none",
  logLevel: "error",
});
