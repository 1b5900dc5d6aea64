// The CodeMirror view.
import { acceptCompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { javascriptLanguage } from "@codemirror/lang-javascript";
import {
  bracketMatching,
  HighlightStyle,
  indentOnInput,
  syntaxHighlighting,
} from "@codemirror/language";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { functionHelp } from "./functions.ts";
import { marks } from "./marks.ts";

const colours = HighlightStyle.define([
  { tag: tags.comment, class: "comment" },
  { tag: tags.number, class: "number" },
  { tag: [tags.string, tags.regexp], class: "string" },
  { tag: [tags.keyword, tags.function(tags.punctuation)], class: "keyword" },
  { tag: tags.function(tags.variableName), class: "source" },
  { tag: tags.function(tags.propertyName), class: "method" },
]);

const lock = new Compartment();

export function setLocked(view: EditorView, isLocked: boolean): void {
  view.dispatch({ effects: lock.reconfigure(EditorState.readOnly.of(isLocked)) });
}

export function createView(extensions: Extension): EditorView {
  return new EditorView({
    extensions: [
      extensions,
      lock.of(EditorState.readOnly.of(true)),
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        ...closeBracketsKeymap,
        ...defaultKeymap,
        ...historyKeymap,
        indentWithTab,
      ]),
      history(),
      javascriptLanguage,
      syntaxHighlighting(colours),
      highlightActiveLine(),
      closeBrackets(),
      bracketMatching(),
      indentOnInput(),
      functionHelp,
      marks,
      placeholder("osc(10, 0.1, 1).out()   then Ctrl-Enter"),
      EditorView.lineWrapping,
      EditorView.darkTheme.of(true),
      EditorView.contentAttributes.of({ "aria-label": "The piece" }),
    ],
  });
}
