// /scene.js: lets the deck see and drive the three.js app in this frame.

import { attach, type Stated, stated } from "./app.ts";
import { frameObject, getCamera, setCamera } from "./camera.ts";
import { captureViewport } from "./capture.ts";
import { getConsole, recordConsole } from "./console.ts";
import { inspectScene, snapshot } from "./graph.ts";
import { debugClear, debugDraw, refreshOverlay } from "./helpers.ts";
import { key, releaseKeys } from "./keys.ts";
import { setLight } from "./lights.ts";
import { type Commands, connect } from "./link.ts";
import { listenForPrompts } from "./loop.ts";
import { setMaterial } from "./materials.ts";
import { dressForMode, listRenderModes, registerMode, setRenderMode } from "./modes.ts";
import { getObject, setObject } from "./objects.ts";
import { pick } from "./pick.ts";
import { drag, pointer, releaseButtons, scroll } from "./pointer.ts";
import { getPerformance, status } from "./status.ts";
import { goToView, listViews, registerView, setCurrentView } from "./views.ts";

/** For the start of a show. */
function tidy(): object {
  releaseKeys();
  releaseButtons();
  return debugClear({});
}

const COMMANDS: Commands = {
  immediate: {
    status,
    snapshot,
    tidy,
    capture_viewport: captureViewport,
    get_console: getConsole,
    get_performance: getPerformance,
    inspect_scene: inspectScene,
    get_object: getObject,
    set_object: setObject,
    set_material: setMaterial,
    set_light: setLight,
    scene_pick: pick,
    get_camera: getCamera,
    set_camera: setCamera,
    frame_object: frameObject,
    list_render_modes: listRenderModes,
    list_views: listViews,
    debug_draw: debugDraw,
    debug_clear: debugClear,
  },
  inTurn: { pointer, drag, scroll, key, set_render_mode: setRenderMode, go_to_view: goToView },
};

function start(script: HTMLScriptElement): void {
  const url = new URL("/scene/ws", script.src);
  url.protocol = "ws:";
  let hasDialled = false;
  const dial = (): void => {
    if (!hasDialled) connect(url, COMMANDS, status);
    hasDialled = true;
  };
  recordConsole();
  listenForPrompts();
  attach({ dress: dressForMode, appRender: () => stated.render, drawn: refreshOverlay }, dial);
  // An app that failed to start still has a console to read. A page that only holds frames must
  // not take their place as the newest.
  const dialIfAlone = () => document.querySelector("iframe") ?? dial();
  if (document.readyState === "complete") dialIfAlone();
  else addEventListener("load", dialIfAlone);
  for (const event of ["scroll", "resize"]) addEventListener(event, refreshOverlay, true);

  const use = (parts: Stated): void => void Object.assign(stated, parts);
  Object.assign(window, { deckScene: { registerView, registerMode, setCurrentView, use } });
}

if (!(document.currentScript instanceof HTMLScriptElement))
  console.error('Load scene.js with a plain <script src="…">, not as a module.');
else if (!("deckScene" in window)) start(document.currentScript);
