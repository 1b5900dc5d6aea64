// Bundles /scene.js.
// Usage: node bundle.mjs FOLDER, where FOLDER holds node_modules and receives scene.js.
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";

const folder = process.argv[2];
await createRequire(join(folder, "package.json"))("esbuild").build({
  entryPoints: [fileURLToPath(new URL("main.ts", import.meta.url))],
  outfile: join(folder, "scene.js"),
  bundle: true,
  target: "es2022",
  minifyWhitespace: true,
  logLevel: "error",
});
