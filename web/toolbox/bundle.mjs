// Bundles the sandbox's globals. Usage: node bundle.mjs FOLDER, where FOLDER holds node_modules.
import { createRequire } from "node:module";
import { join } from "node:path";
import { argv } from "node:process";

await createRequire(join(argv[2], "package.json"))("esbuild").build({
  entryPoints: [join(argv[1], "../main.ts")],
  outfile: join(argv[2], "globals.js"),
  bundle: true,
  format: "esm",
  target: "es2023",
  logLevel: "error",
});
