// The frame in which sketches run, on an origin apart from the page's.
import { every, onFrame, sleep } from "../natives.ts";
import { receiveInputs } from "../../runtime/inputs.ts";
import { runs, type Block } from "../../runtime/runs.ts";
import { fixSize, settings } from "../../runtime/settings.ts";
import { describeMotion, describeStage, install, skip } from "../../runtime/stage.ts";
import { globals } from "../../runtime/surface.ts";
import { Peer } from "../calls.ts";
import { Feed, shoot, type Scene } from "../camera.ts";
import { correction } from "../clock.ts";
import type { Clock, Piece, Status } from "../protocol.ts";
import type { Host, Setup, Stage } from "./contract.ts";
import { installP5, installPage } from "./page.ts";
import {
  carryOut,
  drawFrame,
  dryRun,
  fireTimers,
  FRAME_MS,
  realFrame,
  takeReport,
} from "./player.ts";
import { canvas, createSurface, hydra, shown } from "./surface.ts";

const REPORT_MS = 500;
const WARM_UP_FRAMES = 30;
const MAX_SHADERS = 3000;

let host: Peer<Host>;
let setup: Setup;
let clock: Clock | undefined;
let played: Piece | undefined;
/** Sketches have run scripts or used the page, and only a new frame takes that back. */
let isMarked = false;
let changes = Promise.resolve(true);
let changesUnderWay = 0;
let lastFrame = performance.now();
let frameTimes: number[] = [];
let afterFrame: (() => void)[] = [];
const feed = new Feed();

const scene: Scene = {
  canvas,
  picture: (output) => hydra.o[output ?? -1]?.getCurrent() ?? shown,
  send: (packet) => host.call("packet", packet),
  async pass(milliseconds) {
    if (setup.isScratch)
      return realFrame().then(() => drawFrame(Math.max(milliseconds, FRAME_MS), true));
    if (milliseconds > 0) await sleep(milliseconds);
    return new Promise((done) => afterFrame.push(done));
  },
};

function elapsed(): number {
  const before = lastFrame;
  lastFrame = performance.now();
  return lastFrame - before;
}

function frame(): void {
  onFrame(frame);
  const [milliseconds, speed, waiting] = [elapsed(), settings.speed as number, afterFrame];
  hydra.synth.time += correction(
    clock,
    hydra.synth.time + (speed * milliseconds) / 1000,
    speed,
    false,
  );
  afterFrame = [];
  drawFrame(milliseconds, waiting.length > 0);
  frameTimes.push(lastFrame);
  waiting.forEach((done) => done());
  void feed.afterFrame(scene);
}

function tellStatus(): void {
  frameTimes = frameTimes.filter((time) => performance.now() - time < 1000);
  const { size, speed, bpm, sources, controls } = describeStage() as Status;
  host.tell("status", {
    fps: frameTimes.length,
    size,
    speed,
    bpm,
    sources,
    controls,
    change: played?.change,
  });
}

function report(): void {
  // A hidden tab gets no frames, and its timers must go on.
  if (performance.now() - lastFrame > REPORT_MS) {
    skip(elapsed());
    fireTimers();
  }
  tellStatus();
  if (changesUnderWay > 0) return;
  const { errors, warnings } = takeReport();
  if (errors.length + warnings.length > 0) host.tell("problems", [...errors, ...warnings]);
}

async function prepare(program: Block[]): Promise<void> {
  if (!globals.P5 && program.some(({ code }) => /\b[pP]5\b/.test(code)))
    installP5(await host.call("p5"));
}

async function change(piece: Piece): Promise<boolean> {
  await prepare(piece.program);
  const fadeSeconds = runs.size === 0 && !played ? 0 : piece.fadeSeconds;
  const isDone = await carryOut(
    { program: piece.program, written: [], fadeSeconds, dryRun: false },
    false,
  );
  isMarked ||=
    clock?.isPartial === true ||
    piece.program.some(({ code }) => /loadScript|prototype|hydraSynth/.test(code));
  played = piece;
  if (isDone) tellStatus();
  return isDone;
}

const stage: Stage = {
  async play(piece) {
    const startsClean = piece.era > (played?.era ?? Infinity);
    // A hush does not wait for a load.
    if ((startsClean && (isMarked || changesUnderWay > 0)) || canvas.sweeper.compiled > MAX_SHADERS)
      return false;
    changesUnderWay++;
    changes = changes
      .then((isFit) => isFit && change(piece))
      .catch(() => false)
      .finally(() => changesUnderWay--);
    return changes;
  },

  async check(program, written) {
    // The verdict needs no pixels, and drawing would take time from the live picture.
    canvas.gl.drawArrays = () => {};
    await prepare(program);
    return dryRun(program, written);
  },

  async look(look, id, draft) {
    if (draft)
      await prepare(draft).then(() =>
        carryOut({ program: draft, written: [], fadeSeconds: 0, dryRun: false }, true),
      );
    await changes;
    const motion = describeMotion(hydra.o[look.output ?? -1]);
    const frames = motion.lag + (draft && motion.reads_outputs ? WARM_UP_FRAMES : 1);
    for (let count = 0; count < frames; count++) await scene.pass(0);
    await shoot(scene, look, id);
    return motion.moves_in_steps;
  },

  clock(latest) {
    if (!clock)
      hydra.synth.time += correction({ ...latest, isPartial: false }, hydra.synth.time, 0, false);
    clock = latest;
  },
  inputs: receiveInputs,
  feed: (fps) => feed.renew(fps),
  event(type, init) {
    const kinds = Object.entries({ key: KeyboardEvent, pointer: PointerEvent, wheel: WheelEvent });
    const Kind = kinds.find(([start]) => type.startsWith(start))?.[1] ?? MouseEvent;
    document.body.dispatchEvent(new Kind(type, { ...init, bubbles: true }));
  },
};

function start({ data, ports: [port], source }: MessageEvent<Setup>): void {
  if (source !== parent || !port) return;
  window.removeEventListener("message", start);
  setup = data;
  host = new Peer(port, stage);
  install(createSurface((kind, target) => host.call("locate", kind, target), setup.isScratch));
  globals.hydraSynth = hydra;
  installPage();
  if (setup.fills) (canvas.gl.canvas as HTMLCanvasElement).style.objectFit = "cover";
  if (setup.size) fixSize(setup.size.width, setup.size.height);
  if (setup.isScratch) return;
  canvas.gl.canvas.addEventListener("webglcontextlost", () => host.tell("contextLost"));
  every(report, REPORT_MS);
  report();
  onFrame(frame);
}

window.addEventListener("message", start);
