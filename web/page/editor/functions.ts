// Completion and signatures, from the engine's own table of transforms.
import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { EditorState, Extension } from "@codemirror/state";
import { showTooltip, type Tooltip } from "@codemirror/view";
import type { Link } from "../../tab/link.ts";
import { h } from "../dom.ts";

interface Transform {
  name: string;
  type: string;
  inputs: { name: string; default?: number }[];
  description?: string;
}

const TYPES = ["src", "coord", "color", "combine", "combineCoord"];
const GLOBALS =
  "o0 o1 o2 o3 s0 s1 s2 s3 render hush speed bpm fps time mouse width height update setFunction setResolution loadScript knob Math a";
const MEMBERS: [RegExp, string][] = [
  [/\bs\d$/, "initImage initVideo initCam initScreen initCanvas init clear"],
  [/\ba$/, "fft vol setBins setSmooth setCutoff setScale onBeat"],
  [/\bmouse$/, "x y"],
  [/\bMath$/, Object.getOwnPropertyNames(Math).join(" ")],
  [/(\]|\]\.(fast|smooth|ease|offset|fit)\([^()]*\))$/, "fast smooth ease offset fit"],
];

let transforms: Transform[] = [];

export async function loadFunctions(link: Link): Promise<void> {
  const answers = await Promise.all(
    TYPES.map((type) => link.call<{ functions: Transform[] }>("hydra_reference", { type })),
  );
  if (answers.every((answer) => answer.ok))
    transforms = answers.flatMap((answer) => answer.functions);
}

function parameter({ name, default: value }: Transform["inputs"][0]): string {
  return value === undefined ? name : `${name} = ${value}`;
}

function words(list: string): Completion[] {
  return list.split(" ").map((label) => ({ label }));
}

function offers(areSources: boolean): Completion[] {
  return transforms
    .filter(({ type }) => (type === "src") === areSources)
    .map(({ name, inputs, description }) => ({
      label: name,
      detail: `(${inputs.map((it) => it.name).join(", ")})`,
      info: description,
      boost: 1,
    }));
}

function complete(context: CompletionContext): CompletionResult | null {
  const word = context.matchBefore(/[\w$]*/);
  if (
    !word ||
    /Comment|String|Number|Definition/.test(
      syntaxTree(context.state).resolveInner(context.pos, -1).name,
    )
  )
    return null;
  const before = context.state.sliceDoc(Math.max(0, word.from - 200), word.from);
  const receiver = before.endsWith(".") ? before.slice(0, -1).trimEnd() : undefined;
  if (receiver === undefined && word.text === "" && !context.explicit) return null;
  const members = MEMBERS.find(([pattern]) => pattern.test(receiver ?? ""))?.[1];
  const options = members
    ? words(members)
    : receiver === undefined
      ? [...offers(true), ...words(GLOBALS)]
      : [...offers(false), ...words("out")];
  return { from: word.from, options, validFor: /^[\w$]*$/ };
}

function signatureAt(state: EditorState): Tooltip | null {
  const { head, empty } = state.selection.main;
  let list = syntaxTree(state).resolveInner(head, 0);
  while (list.parent && list.name !== "ArgList") list = list.parent;
  const name = /[\w$]*$/.exec(state.sliceDoc(Math.max(0, list.from - 60), list.from))?.[0];
  const transform = transforms.find((it) => it.name === name);
  if (!empty || list.name !== "ArgList" || !transform || transform.inputs.length === 0) return null;
  const index = list.getChildren(",").filter((comma) => comma.to <= head).length;
  const parts = transform.inputs.flatMap((input, at) => [
    at > 0 && ", ",
    h(at === index ? "b" : "span", "", parameter(input)),
  ]);
  return {
    pos: state.doc.lineAt(head).to,
    create: () => ({ dom: h("div", "signature", `${name}(`, ...parts, ")") }),
  };
}

export const functionHelp: Extension = [
  autocompletion({ override: [complete], icons: false }),
  showTooltip.compute(["selection", "doc"], signatureAt),
];
