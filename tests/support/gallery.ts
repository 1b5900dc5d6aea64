// Hydra's gallery and a list of faulty sketches. They are not ours, so they lie beside the checkout.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./deck.ts";

export interface Sketch {
  name: string;
  code: string;
}

const FOLDER = process.env.HYDRA_DECK_SKETCHES ?? join(ROOT, "../shared/sketches");

/** The entries of a JSON file in the sketches folder, or none where there is no such file. */
export function outsideList<Entry>(name: string): Entry[] {
  const path = join(FOLDER, name);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : [];
}

export const NO_OUTSIDE_SKETCHES = "set HYDRA_DECK_SKETCHES to a folder with these sketches";

/** The gallery sketches that need no camera. */
export function gallery(): Sketch[] {
  return outsideList<{ sketch_id: string; code: string }>("gallery.json")
    .map(({ sketch_id, code }) => ({ name: sketch_id, code: decodeURIComponent(atob(code)) }))
    .filter(({ code }) => !/^[^/\n]*initCam/m.test(code));
}

/** The code, with the same `Math.random` wherever it runs. */
export function seeded(code: string): string {
  return `{ let n = 7; Math.random = () => (n = (n * 48271) % 2147483647) / 2147483647 };${code}`;
}

/** Sends the engine's downloads to a closed loopback port. */
export const NO_NETWORK = { ALL_PROXY: "http://127.0.0.1:9", NO_PROXY: "", no_proxy: "" };
