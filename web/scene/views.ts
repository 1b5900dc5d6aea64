// The views that an app registers.

import { mainScreen } from "./app.ts";
import { Failure } from "./failure.ts";

export interface View {
  name: string;
  url?: string;
  /** `skip` asks for no transition. */
  enter(how: { skip: boolean }): unknown;
}

const views = new Map<string, View>();
let current: string | null = null;

export function registerView(view: View): void {
  if (typeof view?.name !== "string" || typeof view.enter !== "function")
    throw new TypeError("deckScene.registerView takes { name, enter }");
  views.set(view.name, view);
}

export function setCurrentView(name: string): void {
  current = name;
}

export function listViews() {
  const describe = ({ name, url }: View) => ({ name, url, current: name === current });
  return { current, views: [...views.values()].map(describe) };
}

export async function goToView(asked: { name: string; change_url: boolean; skip: boolean }) {
  const { name, change_url, skip } = asked;
  const view = views.get(name);
  if (!view) {
    const names = [...views.keys()].join(", ") || "none; the app adds them with registerView";
    throw new Failure("not_found", `There is no view "${name}". Views: ${names}.`);
  }
  await view.enter({ skip });
  current = name;
  if (change_url && view.url) history.pushState(history.state, "", view.url);
  await mainScreen()?.nextFrame();
  return { requested: name, current, change_url, skip };
}
