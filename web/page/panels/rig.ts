// The sound, video out and the recording. During a show, this is where the operator changes them.
import type { Link } from "../../tab/link.ts";
import type { Size } from "../../tab/protocol.ts";
import { button, fill, h } from "../dom.ts";
import { tell } from "../messages.ts";
import type { Panel } from "./drawer.ts";

const POLL_MS = 1000;

interface Hearing {
  status: string;
  name?: string;
  reason?: string;
  peak_db?: number;
  devices: string[];
}

interface Output {
  kind: string;
  name: string;
  state: string;
  fps: number;
  receivers?: number;
  last_error?: string;
}

interface Display {
  number: number;
  size: Size;
  primary: boolean;
}

interface Recording {
  recording: boolean;
  path?: string;
  seconds?: number;
  ended_early?: string;
}

/** A choice's value is the arguments of the call that makes it. */
function choice(label: string, args: object): HTMLOptionElement {
  return h("option", { value: JSON.stringify(args) }, label);
}

function row(onSubmit: () => unknown, ...parts: HTMLElement[]): HTMLElement {
  const onsubmit = (event: Event): void => (event.preventDefault(), void onSubmit());
  return h("form", { className: "row", onsubmit }, ...parts);
}

function sound(link: Link): Omit<Panel, "title"> & { poll(): unknown } {
  const [state, inputs] = [h("p", "quiet"), h("select", { ariaLabel: "Sound input" })];
  const file = h("input", {
    placeholder: "A file's path, or its name in media/",
    ariaLabel: "Sound file",
    required: true,
  });
  const aloud = h("input", { type: "checkbox" });
  let [isSettled, listed] = [true, ""];

  async function call(args?: object): Promise<void> {
    isSettled = true;
    const answer = await link.call<Hearing>("hydra_audio", args);
    if (!answer.ok) return tell(answer);
    const { status, name, reason, peak_db, devices } = answer;
    const facts = [status.replace("_", " "), name, reason, peak_db && `peak ${peak_db} dB`];
    fill(state, facts.filter(Boolean).join(", "));
    isSettled = !["opening", "pending_permission"].includes(status);
    if (listed === JSON.stringify(devices)) return;
    listed = JSON.stringify(devices);
    const chosen = inputs.value;
    fill(
      inputs,
      choice("The default input", { device: "" }),
      ...devices.map((device) => choice(device, { device })),
      choice("The browser's microphone", { tab: true }),
    );
    inputs.selectedIndex = Math.max(
      0,
      [...inputs.options].findIndex(({ value }) => value === chosen),
    );
  }

  const element = h(
    "div",
    "",
    state,
    row(
      () => call(JSON.parse(inputs.value)),
      inputs,
      h("button", "", "Listen"),
      button("Off", () => call({ enable: false })),
    ),
    row(
      () => call({ file: file.value, speakers: aloud.checked }),
      file,
      h("label", "", aloud, "aloud"),
      h("button", "", "Play"),
    ),
  );
  // Each call lists the devices, which is too much to ask of them all evening.
  return { element, show: () => call(), poll: () => isSettled || call() };
}

function videoOut(link: Link): Omit<Panel, "title"> & { poll(): unknown } {
  const [list, kinds] = [h("ol", "log"), h("select", { ariaLabel: "Output" })];
  /** A button that is replaced under the pointer loses its click, so each output keeps its row. */
  let rows = new Map<string, { item: HTMLElement; facts: HTMLElement }>();

  function newRow({ kind, name }: Output): { item: HTMLElement; facts: HTMLElement } {
    const facts = h("span", "what");
    const stop = button("Stop", () => call({ action: "stop", kind, name }));
    return { facts, item: h("li", "", h("b", "", `${kind} ${name}`), facts, stop) };
  }

  function render(outputs: Output[]): void {
    const known = rows;
    rows = new Map();
    for (const output of outputs) {
      const { kind, name, state, fps, receivers, last_error } = output;
      const key = `${kind} ${name}`;
      const own = known.get(key) ?? newRow(output);
      rows.set(key, own);
      fill(
        own.facts,
        `${state}, ${Math.round(fps)} fps`,
        typeof receivers === "number" && `, ${receivers} receiving`,
        state === "restarting" && h("small", "", last_error),
      );
    }
    if ([...known.keys()].join() !== [...rows.keys()].join())
      fill(list, ...[...rows.values()].map(({ item }) => item));
  }

  async function call(args: object): Promise<void> {
    const answer = await link.call<{ outputs: Output[] }>("hydra_video_out", args);
    if (answer.ok) render(answer.outputs);
    else if ("action" in args) tell(answer);
  }

  async function show(): Promise<void> {
    const answer = await link.call<{ displays: Display[] }>("hydra_video_out", {
      action: "displays",
    });
    // The first is chosen, and the main display is most likely the performer's own.
    const displays = answer.ok ? answer.displays.toSorted((a, b) => +a.primary - +b.primary) : [];
    const { userAgent } = navigator;
    fill(
      kinds,
      ...displays.map(({ number, size, primary }) =>
        choice(
          `Display ${number}, ${size.width}×${size.height}${primary ? ", the main one" : ""}`,
          { display: number },
        ),
      ),
      userAgent.includes("Mac") && choice("Syphon", { kind: "syphon" }),
      userAgent.includes("Windows") && choice("Spout", { kind: "spout" }),
      choice("NDI, open to the network", { kind: "ndi" }),
    );
  }

  const start = (): unknown => call({ action: "start", ...JSON.parse(kinds.value) });
  const element = h("div", "", list, row(start, kinds, h("button", "", "Send")));
  return { element, show, poll: () => call({}) };
}

function recorder(link: Link): { element: HTMLElement; poll(): unknown } {
  const [state, toggle] = [h("p", "quiet"), h("button", "", "Record")];
  const name = h("input", { placeholder: "name", ariaLabel: "Name of the recording" });
  let isRecording = false;

  async function call(args: object): Promise<void> {
    const answer = await link.call<Recording>("hydra_record", args);
    if (!answer.ok) return "action" in args ? tell(answer) : undefined;
    const { path, seconds = 0, ended_early } = answer;
    name.disabled = isRecording = answer.recording;
    const label = isRecording ? "Stop recording" : "Record";
    if (toggle.textContent !== label) toggle.textContent = label;
    const length = `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
    const words = path ? [`${length} in ${path}`, ended_early].filter(Boolean).join(": ") : "";
    // Left alone, the path stays selected while it is copied.
    if (state.textContent !== words) state.textContent = words;
  }

  const press = (): unknown =>
    call(isRecording ? { action: "stop" } : { action: "start", name: name.value });
  return { element: h("div", "", row(press, name, toggle), state), poll: () => call({}) };
}

export function rig(link: Link): Panel {
  const [hearing, outputs, recording] = [sound(link), videoOut(link), recorder(link)];
  const element = h(
    "div",
    "rig",
    h("h2", "", "Sound"),
    hearing.element,
    h("h2", "", "Video out"),
    outputs.element,
    h("h2", "", "Recording"),
    recording.element,
  );
  const poll = (): unknown => Promise.all([hearing, outputs, recording].map((part) => part.poll()));
  setInterval(() => element.isConnected && poll(), POLL_MS);
  return {
    title: "Rig",
    element,
    show: () => Promise.all([hearing.show(), outputs.show(), poll()]),
  };
}
