// The picture in the deck's own pages: a live stage, which is replaced whenever it fails.
import type { Problem } from "../runtime/problems.ts";
import { Frame, tryOut, type Furnish } from "./frame.ts";
import type { Link } from "./link.ts";
import { Microphone } from "./microphone.ts";
import { every } from "./natives.ts";
import type { Piece, Status } from "./protocol.ts";
import type { Setup } from "./stage/contract.ts";

const REPORT_MS = 500;
const FOCUS_CHECK_MS = 100;
/** A stage that has been silent for this many reports is stuck in a loop. */
const SILENT_REPORTS = 10;
const EVENTS =
  "mousemove mousedown mouseup click dblclick pointermove pointerdown pointerup wheel keydown keyup keypress".split(
    " ",
  );
const EVENT_FIELDS =
  "clientX clientY movementX movementY button buttons pointerId pointerType isPrimary pressure deltaX deltaY deltaMode key code keyCode charCode repeat shiftKey ctrlKey altKey metaKey".split(
    " ",
  );

const furnish: Furnish = (frame, { isScratch }) =>
  (frame.src = `http://localhost:${location.port}/stage${isScratch ? "#scratch" : ""}`);

export class Screen {
  status: Status = { fps: 0 };
  onProblems: (problems: Problem[]) => void = () => {};
  private frame?: Frame;
  /** Stays in view until its successor plays. */
  private outgoing?: Frame;
  private silence = 0;
  private hangs = 0;
  /** The serials of blocks that this tab leaves out, because it hung with them. */
  private readonly skipped = new Set<number>();
  private readonly microphone: Microphone;

  constructor(
    private readonly link: Link,
    private readonly setup: Omit<Setup, "isScratch">,
  ) {
    this.microphone = new Microphone(link, () => this.report());
    link.on("piece", () => {
      this.hangs = 0;
      this.play();
    });
    link.on("clock", (clock) => this.frame?.stage.tell("clock", clock));
    link.on("inputs", (inputs) => this.frame?.stage.tell("inputs", inputs));
    link.on("feed", ({ fps }) => this.frame?.stage.tell("feed", fps));
    link.on("welcome", () => this.report());
    link.onRequest = async (request, id) => {
      if (request.type === "editor") return null;
      if (request.type === "check" || request.draft) return tryOut(link, furnish, request, id);
      await this.playing;
      return this.frame?.stage.call("look", request.look, id, null);
    };
    every(() => (this.watch(), this.report()), REPORT_MS);
    document.addEventListener("visibilitychange", () => this.report());
    this.forwardInput();
  }

  private playing: Promise<unknown> = Promise.resolve();

  private play(): void {
    const { piece } = this.link.latest;
    if (!piece) return;
    const frame = (this.frame ??= this.newFrame());
    const program = piece.program.filter(({ serial }) => !this.skipped.has(serial));
    this.playing = frame.stage.call("play", { ...piece, program } satisfies Piece).then(
      (isFit) => {
        if (frame !== this.frame) return undefined;
        if (!isFit) return this.renew();
        this.outgoing?.remove();
        this.outgoing = undefined;
        return undefined;
      },
      () => {},
    );
  }

  private renew(): Promise<unknown> {
    if (this.outgoing) this.frame?.remove();
    else this.outgoing = this.frame;
    this.frame = undefined;
    this.play();
    return this.playing;
  }

  private newFrame(): Frame {
    const { link } = this;
    const frame: Frame = new Frame(link, { ...this.setup, isScratch: false }, furnish, {
      status: (status) => {
        if (frame !== this.frame) return;
        const summary = ({ size, sources, change }: Status): string =>
          JSON.stringify([size, sources, change]);
        const isNews = summary(status) !== summary(this.status);
        Object.assign(this, { status, silence: 0 });
        if (isNews) this.report();
      },
      problems: (problems) => this.tell(problems),
      contextLost: () => void (frame === this.frame && this.renew()),
    });
    this.silence = 0;
    return frame;
  }

  private tell(problems: Problem[]): void {
    this.link.send({ type: "problems", problems });
    this.onProblems(problems);
  }

  private watch(): void {
    // With no deck there is no new stage to be had.
    if (document.hidden || !this.frame || !this.link.welcome || ++this.silence < SILENT_REPORTS)
      return;
    const blocks = this.link.latest.piece?.blocks.filter(({ serial }) => !this.skipped.has(serial));
    const newest = blocks?.toSorted((a, b) => b.serial - a.serial)[0];
    // The first hang may have had another cause.
    if (this.hangs++ > 0 && newest) {
      this.skipped.add(newest.serial);
      this.tell([
        {
          kind: "timeout",
          block: newest.name,
          message: "the tab hung twice, and now plays without this block",
        },
      ]);
    }
    // A browser ends a stuck process only once its last frame has gone.
    for (const frame of [this.frame, this.outgoing]) frame?.remove();
    this.frame = this.outgoing = undefined;
    this.play();
  }

  private report(): void {
    const visible =
      !document.hidden && this.status.size !== undefined && this.silence < SILENT_REPORTS / 2;
    // What the stage says is picked out field by field, so that it cannot choose the message.
    const { fps, size, speed, bpm, sources, controls, change } = this.status;
    this.link.send({
      type: "status",
      visible,
      fps,
      size,
      speed,
      bpm,
      sources,
      controls,
      change,
      microphone: this.microphone.state,
    });
  }

  private forwardInput(): void {
    for (const type of EVENTS) {
      const forward = (event: Event): void => {
        // What is typed into the editor or a field is not the sketch's to read.
        if (event instanceof KeyboardEvent && event.target !== document.body) return;
        const init = EVENT_FIELDS.map((field) => [field, Reflect.get(event, field)]);
        this.frame?.stage.tell("event", type, Object.fromEntries(init));
      };
      addEventListener(type, forward, { passive: true });
    }
    // A sketch can call focus(), and would then get the keys.
    let focused: Element | null = null;
    addEventListener("focusin", () => (focused = document.activeElement));
    const isStolen = (): boolean => document.activeElement instanceof HTMLIFrameElement;
    const takeBack = (): void => {
      if (isStolen()) (document.activeElement as HTMLElement).blur();
      focus();
      (focused as HTMLElement | null)?.focus();
    };
    // Asked at once, since a dry run's frame may have gone by the next task.
    addEventListener("blur", () => isStolen() && setTimeout(takeBack));
    // One frame can take it from another, and the page hears nothing of that.
    setInterval(() => isStolen() && takeBack(), FOCUS_CHECK_MS);
  }
}
