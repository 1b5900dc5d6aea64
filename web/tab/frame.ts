// A stage, from the outside.
import type { Block } from "../runtime/runs.ts";
import { Peer } from "./calls.ts";
import type { Link } from "./link.ts";
import { sleep } from "./natives.ts";
import type { Report, Request } from "./protocol.ts";
import type { Host, Setup, Stage } from "./stage/contract.ts";

const DRY_RUN_MS = 10_000;

/** Gives a frame its document. */
export type Furnish = (frame: HTMLIFrameElement, setup: Setup) => unknown;

export class Frame {
  readonly element = document.createElement("iframe");
  readonly stage: Peer<Stage>;

  constructor(link: Link, setup: Setup, furnish: Furnish, reports: Partial<Host> = {}) {
    const { element } = this;
    const { port1, port2 } = new MessageChannel();
    const host: Partial<Host> = {
      locate: (kind, target) => link.locate(String(kind), String(target)),
      p5: () => link.ask({ type: "script", name: "p5.js" }),
      packet: (packet) => link.sendPacket(packet),
      ...reports,
    };
    this.stage = new Peer(port1, host);
    const { clock, inputs } = link.latest;
    if (clock) this.stage.tell("clock", clock);
    if (inputs) this.stage.tell("inputs", inputs);
    // With no origin at all, a scratch stage also gets a process apart from the live one.
    element.sandbox.value = setup.isScratch ? "allow-scripts" : "allow-scripts allow-same-origin";
    element.allow = setup.isScratch ? "" : "camera; display-capture; autoplay; midi";
    element.inert = true;
    element.title = "The picture";
    element.className = "stage";
    if (setup.isScratch)
      element.style.cssText =
        "position: fixed; inset: 0; width: 100%; height: 100%; visibility: hidden";
    element.addEventListener(
      "load",
      () => element.contentWindow?.postMessage(setup, "*", [port2]),
      { once: true },
    );
    void Promise.resolve(furnish(element, setup)).then(
      () => this.isRemoved || document.body.prepend(element),
    );
  }

  private isRemoved = false;

  remove(): void {
    this.isRemoved = true;
    this.stage.close("its stage was replaced");
    this.element.remove();
  }
}

function stopped(written: string[]): Report {
  const message = `the code ran for ${DRY_RUN_MS / 1000} s in the tab without finishing, and was stopped`;
  const hint = "Look for a loop that never ends, or a load that never answers.";
  return {
    errors: [{ kind: "timeout", message, hint, block: written[0] ?? "" }],
    warnings: [],
    blocks: [],
    console: [],
  };
}

/** Answers a dry run or a preview in a stage that is then thrown away. */
export async function tryOut(
  link: Link,
  furnish: Furnish,
  request: Request & { type: "check" | "look" },
  id: number,
): Promise<unknown> {
  const frame = new Frame(link, { isScratch: true }, furnish);
  const attempt =
    request.type === "check"
      ? [
          frame.stage.call("check", request.program, request.written),
          sleep(DRY_RUN_MS).then(() => stopped(request.written)),
        ]
      : [
          frame.stage.call("look", request.look, id, request.draft as Block[]),
          sleep(DRY_RUN_MS).then(() => Promise.reject("the preview took too long")),
        ];
  return Promise.race(attempt).finally(() => frame.remove());
}
