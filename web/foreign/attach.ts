// Joins someone else's Hydra page to the deck.
import type Hydra from "hydra-synth";
import type { Draw } from "hydra-synth";
import { receiveInputs } from "../runtime/inputs.ts";
import { found, type Problem } from "../runtime/problems.ts";
import { attach as attachSurface, globals, type Surface } from "../runtime/surface.ts";
import { advanceTimers } from "../runtime/timers.ts";
import { Feed, shoot, type Scene } from "../tab/camera.ts";
import { Canvas } from "../tab/canvas.ts";
import { correction } from "../tab/clock.ts";
import { tryOut, type Furnish } from "../tab/frame.ts";
import { Link, type Dial } from "../tab/link.ts";
import { Microphone } from "../tab/microphone.ts";
import { every, sleep } from "../tab/natives.ts";
import type { Piece, Role } from "../tab/protocol.ts";
import { Sections } from "../tab/sections.ts";
import { findEditor } from "./editors.ts";
import { Guest } from "./guest.ts";
import { waitForHydra } from "./hydra.ts";

const REPORT_MS = 500;
/** A page may build its editor a little after its Hydra. */
const EDITOR_PATIENCE_MS = 500;
/** A change takes this many frames to cross all four outputs. */
const SETTLING_FRAMES = 7;
const BASE = "hydra-deck sections";

function remembered(): Map<string, string> {
  return new Map(JSON.parse(sessionStorage.getItem(BASE) ?? "[]"));
}

class Tab {
  private readonly link: Link;
  private readonly canvas: Canvas;
  private readonly guest: Guest;
  private readonly sections?: Sections;
  private readonly feed = new Feed();
  private readonly scene: Scene;
  private changes: Promise<unknown> = Promise.resolve();
  /** The last piece on this connection. */
  private previous?: Piece;
  private played?: number;
  private afterFrame: (() => void)[] = [];
  private frameTimes: number[] = [];
  private framesSinceChange = 0;

  constructor(
    private readonly hydra: Hydra,
    dial: Dial,
  ) {
    const editor = findEditor();
    const role = new URLSearchParams(location.search)
      .get("role")
      ?.match(/^(primary|mirror)$/)?.[0] as Role | undefined;
    const link = (this.link = new Link(dial, () => ({
      adapter: editor ? "ojack" : "generic",
      role,
    })));
    const canvas = (this.canvas = new Canvas(hydra));
    attachSurface({ hydra, hasBrowser: true, clone: canvas.clone, copy: canvas.copy } as Surface);
    const report = (problem: Problem): void => link.send({ type: "problems", problems: [problem] });
    this.guest = new Guest(hydra, report, (kind, target) => link.locate(kind, target));
    link.on("inputs", receiveInputs);
    this.sections = editor && new Sections(link, editor, remembered());
    this.scene = {
      canvas,
      picture: (output) => hydra.o[output ?? -1]?.getCurrent() ?? canvas.fromScreen(),
      send: (packet) => link.sendPacket(packet),
      pass: (milliseconds) =>
        sleep(milliseconds).then(() => new Promise((done) => this.afterFrame.push(done))),
    };
    this.hookFrames();
    this.serve();
  }

  private hookFrames(): void {
    const first = this.hydra.o[0] as unknown as { tick: Draw };
    const tick = first.tick.bind(first);
    let before = performance.now();
    first.tick = (props) => {
      const now = performance.now();
      advanceTimers(now - before);
      this.frameTimes.push((before = now));
      const { synth } = this.hydra;
      synth.time += correction(this.link.latest.clock, synth.time, this.guest.speed, true);
      tick(props);
      // By then Hydra has drawn the canvas, and the browser has not yet taken it.
      queueMicrotask(() => {
        this.framesSinceChange++;
        this.afterFrame.splice(0).forEach((done) => done());
        this.canvas.sweeper.sweep();
        void this.feed.afterFrame(this.scene);
      });
    };
  }

  private serve(): void {
    const { link, sections } = this;
    const microphone = new Microphone(link, () => report());
    const report = (): void => {
      this.frameTimes = this.frameTimes.filter((time) => performance.now() - time < 1000);
      const { width, height } = this.canvas.gl.canvas;
      const [fps, { speed, bpm }] = [this.frameTimes.length, this.hydra.synth];
      link.send({
        type: "status",
        visible: !document.hidden,
        fps,
        size: { width, height },
        speed,
        bpm,
        microphone: microphone.state,
        sources: this.guest.sources.describe(),
        change: this.played,
      });
      const problems = [...found.errors.splice(0), ...found.warnings.splice(0)];
      if (problems.length > 0) link.send({ type: "problems", problems });
    };
    const furnish: Furnish = async (frame) => {
      const script = await link.ask<string>({ type: "script", name: "runtime.js" });
      frame.srcdoc = `<body><script>${script.replace(/<(?=\/script|!--)/gi, "\\x3C")}</script>`;
    };
    every(report, REPORT_MS);
    document.addEventListener("visibilitychange", report);
    link.on("welcome", ({ outdated }) => {
      this.previous = undefined;
      report();
      if (outdated)
        console.warn(
          "hydra-deck has changed. Run `hydra-deck extension` again, reload the extension, and reload this tab.",
        );
    });
    link.on("feed", ({ fps }) => this.feed.renew(fps));
    link.on(
      "piece",
      (piece) =>
        (this.changes = this.changes
          .then(() => this.change(piece))
          .then(report)
          .catch(console.warn)),
    );
    link.onRequest = async (request, id) => {
      if (request.type === "editor") {
        await this.changes;
        return sections?.with((all, text) => ({
          text,
          own: all.filter((it) => sections.isUnsent(it)).map(({ name }) => name),
        }));
      }
      if (request.type === "check" || request.draft) return tryOut(link, furnish, request, id);
      await this.changes;
      do await this.scene.pass(0);
      while (this.framesSinceChange < SETTLING_FRAMES);
      await shoot(this.scene, request.look, id);
      return false;
    };
  }

  private async change(piece: Piece): Promise<void> {
    const { previous, sections } = this;
    this.previous = piece;
    const startsClean = piece.era > (previous?.era ?? Infinity);
    // `take` speaks of one change, and of the primary tab alone.
    const isTaken =
      piece.take &&
      previous &&
      previous.change !== piece.change &&
      this.link.latest.role?.role === "primary";
    const serialOf = (from: Piece | undefined, name: string): number | undefined =>
      from?.blocks.find((it) => it.name === name)?.serial;
    await sections?.follow(
      (name) =>
        Boolean(isTaken) && (startsClean || serialOf(previous, name) !== serialOf(piece, name)),
    );
    const ownCode = await sections?.with((all) =>
      all.filter((it) => sections.isUnsent(it)).map(({ code }) => code),
    );
    if (sections) sessionStorage.setItem(BASE, JSON.stringify([...sections.base]));
    if (startsClean && (isTaken || piece.blocks.length === 0)) this.guest.hush();
    await this.guest.play(piece.program, previous ? piece.fadeSeconds : 0, ownCode ?? []);
    this.framesSinceChange = 0;
    this.played = piece.change;
  }
}

export async function attach(dial: Dial): Promise<void> {
  if (globals.hydraDeckIsAttached) return;
  globals.hydraDeckIsAttached = true;
  const hydra = await waitForHydra();
  if (!findEditor()) await sleep(EDITOR_PATIENCE_MS);
  new Tab(hydra, dial);
}
