// /out: the picture alone, for a projector or a browser source. It never holds the key.
import { connect, isOn } from "./connect.ts";
import { h } from "./dom.ts";
import { statusFacts } from "./status.ts";

const { link, screen } = connect("output");
document.title = "hydra-deck output";
document.body.className = "out";
if (isOn("hud")) document.body.append(h("footer", "", statusFacts(link, screen)));
addEventListener("dblclick", () =>
  document.fullscreenElement
    ? document.exitFullscreen()
    : document.documentElement.requestFullscreen(),
);

// A projector's screen must not go to sleep. Where the browser declines, there is nothing to do.
const stayAwake = (): unknown => document.hidden || navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
stayAwake();
