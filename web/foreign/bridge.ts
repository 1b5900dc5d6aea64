// /bridge.js: attaches the page that loads it, with no extension. The deck must list its origin.
import { webSocket } from "../tab/link.ts";
import { attach } from "./attach.ts";

const { host } = new URL((document.currentScript as HTMLScriptElement).src);
void attach(webSocket(`ws://${host}/ws`));
