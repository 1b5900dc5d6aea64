// Finds the app's renderers and controls through three.js's devtools hook.

import { Failure } from "./failure.ts";
import { type Extras, Screen } from "./screen.ts";
import { baseOf, type Camera, type Controls, type Renderer, type Stage } from "./three.ts";

/** What an app states about itself, where the script would guess wrong. */
export interface Stated extends Partial<Stage> {
  renderer?: Renderer;
  controls?: Controls;
  /** Draws a frame without advancing time. */
  render?: () => void;
}

export interface Shown extends Stage {
  screen: Screen;
}

export const stated: Stated = {};
export const three: { revision?: string } = {};

// The renderer keeps its screen alive, and a renderer that the app has dropped can be collected.
let screens: WeakRef<Screen>[] = [];
const controlsByCamera = new WeakMap<Camera, Controls>();
const watchedBases = new WeakSet<object>();

/** Controls are never announced, but they dispatch an event whenever they place their camera. */
function watchForControls(dispatcher: object | undefined): void {
  const base = dispatcher && baseOf(dispatcher, "dispatchEvent");
  if (!base || watchedBases.has(base) || base === EventTarget.prototype) return;
  watchedBases.add(base);
  const methods = base as { dispatchEvent(event: unknown): void };
  const { dispatchEvent } = methods;
  methods.dispatchEvent = function (this: Partial<Controls>, event) {
    if (this.object?.isCamera && this.target?.isVector3 && this.update)
      controlsByCamera.set(this.object, this as Controls);
    return dispatchEvent.call(this, event);
  };
}

/** Must run before three.js loads. Calls `seen` whenever three.js announces something. */
export function attach(extras: Extras, seen: () => void): void {
  const hooks = window as { __THREE_DEVTOOLS__?: EventTarget };
  const hook = (hooks.__THREE_DEVTOOLS__ ??= new EventTarget());
  hook.addEventListener("register", (event) => {
    three.revision ??= (event as CustomEvent).detail?.revision;
    seen();
  });
  hook.addEventListener("observe", (event) => {
    const { detail } = event as CustomEvent;
    if (detail?.isScene) watchForControls(detail);
    else if (detail?.domElement?.getBoundingClientRect && detail.render) {
      watchForControls(detail.xr);
      screens = [...screens.filter((it) => it.deref()), new WeakRef(new Screen(detail, extras))];
    }
    seen();
  });
}

/** The largest canvas that has been drawn on, and the newest of equals. */
export function mainScreen(): Screen | undefined {
  const drawn = screens.map((it) => it.deref()).filter((it) => it?.stage) as Screen[];
  if (drawn.length < 2) return drawn[0];
  const area = ({ canvas }: Screen): number => canvas.clientWidth * canvas.clientHeight;
  return (
    drawn.find(({ renderer }) => renderer === stated.renderer) ??
    drawn.reduce((best, screen) => (area(screen) >= area(best) ? screen : best))
  );
}

export function shownOn(screen: Screen | undefined): Shown | undefined {
  if (!screen?.stage) return undefined;
  const { scene, camera } = screen.stage;
  return { screen, scene: stated.scene ?? scene, camera: stated.camera ?? camera };
}

export function shown(): Shown {
  const found = shownOn(mainScreen());
  if (found) return found;
  throw new Failure(
    "no_camera",
    screens.length > 0
      ? "The app has a renderer, but has not drawn a frame yet."
      : "No three.js renderer was made after scene.js loaded. Its tag must come before the app's scripts, in the same frame.",
  );
}

export function controlsOf(camera: Camera): Controls | undefined {
  return stated.controls ?? controlsByCamera.get(camera);
}
