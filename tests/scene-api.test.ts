// search_api and get_symbol, on real packages and on a project's own folders.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { Deck, ROOT } from "./support/deck.ts";

const deck = await Deck.start(undefined, { OHZI_MCP_PORT: "0" });
after(() => deck.dispose());
const ask = (tool, args) => deck.call(tool, { project: join(ROOT, "tests"), ...args });
const names = async (args) => (await ask("search_api", args)).symbols.map(({ name }) => name);

function save(path, content) {
  mkdirSync(dirname(join(deck.folder, path)), { recursive: true });
  writeFileSync(join(deck.folder, path), content);
}

test("finds symbols and members in the installed packages, exact names first", async () => {
  const { symbols, notes } = await ask("search_api", { query: "mesh" });
  assert.deepEqual([symbols.length, symbols[0].name, notes], [12, "Mesh", undefined]);
  assert.deepEqual(await names({ query: "setFromCamera()" }), ["Raycaster"]);
  const [inherited] = (await ask("search_api", { query: "THREE.Mesh.lookAt" })).symbols;
  assert.match(`${inherited.name} ${inherited.members}`, /^Mesh lookAt\(vector: Vector3\): void/);
  assert.deepEqual(await names({ query: "pointer_center_ndc_d", package: "pit-js", limit: 1 }), [
    "InputController",
  ]);
  assert.deepEqual(await names({ query: "no such thing" }), []);
});

test("gives the whole surface of a singleton, a class and a function", async () => {
  const graphics = await ask("get_symbol", { name: "graphics" });
  assert.deepEqual([graphics.name, graphics.kind], ["Graphics", "singleton"]);
  assert.ok(graphics.methods.some((it) => it.startsWith("take_screenshot(blob_callback")));
  assert.match(graphics.accessors.join(), /get dom_element\(\)/);

  const material = await ask("get_symbol", { name: "MeshStandardMaterial" });
  assert.match(material.constructors[0], /^constructor\(parameters\?/);
  assert.match(material.properties.join("\n"), /^roughness: number \/\/ \w/m);
  assert.match(JSON.stringify(material.inherited), /"from":"Material".* dispose/);

  const camera = await ask("get_symbol", { name: "PerspectiveCamera" });
  assert.deepEqual([camera.package, camera.namesakes[0].package], ["ohzi-core", "three"]);
  assert.match(camera.inherited[0].members, /setViewOffset/);
  assert.match(
    (await ask("get_symbol", { name: "mergeGeometries" })).declaration,
    /^function merge/,
  );
  assert.equal((await ask("get_symbol", { name: "Vektor3" })).nearest, "Vector3");
});

test("reads the caller's own folders as they are saved, and as they change", async () => {
  const call = async (tool, args) =>
    JSON.parse((await deck.cli(["call", tool, JSON.stringify(args)])).stdout);
  assert.match((await call("search_api", { query: "a" })).say, /core\/types.*@types\/three/);
  const text = (member) => `\ufeffexport declare class Écran {\r\n  ${member}(): void;\r\n}\r\n`;
  save("core/types/my views/Écran.D.TS", Buffer.from(text("ouvrir"), "utf16le"));
  save("node_modules/ohzi-core/types/old.d.ts", "export class Écran { stale(): void }");
  save("components/types/broken.d.ts", "export class {{{ (");
  save("components/types/chain.d.ts", `declare const chain = ${"a=".repeat(100_000)}1`);
  save("components/types/deep.d.ts", `export type Deep = ${"() => ".repeat(100_000)}1`);
  assert.deepEqual((await call("get_symbol", { name: "écran" })).methods, ["ouvrir(): void"]);
  save("core/types/my views/Écran.D.TS", text("fermer"));
  const { symbols, notes } = await call("search_api", { query: "FERMER" });
  assert.deepEqual([symbols[0].members, symbols[0].package], [["fermer(): void"], "ohzi-core"]);
  assert.match(notes.join(), /broken\.d\.ts was skipped/);
  assert.equal((await call("get_symbol", { name: "Deep" })).kind, "type");
  assert.equal((await deck.call("search_api", { query: "a" })).error, "no_types");
});
