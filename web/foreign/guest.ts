// Plays the deck's blocks as a guest in someone else's Hydra, whose own code stays in charge.
// So of the runtime only fades, inputs and moving sources are used: the rest
// would take over the page's timers and globals.
import type Hydra from "hydra-synth";
import type { Output, Source } from "hydra-synth";
import { Fade, nextBuffer, Schedule } from "../runtime/fades.ts";
import { installInputs } from "../runtime/inputs.ts";
import type { Problem } from "../runtime/problems.ts";
import { enforce, enter, Run, runs, type Block } from "../runtime/runs.ts";
import { globals, surface } from "../runtime/surface.ts";
import { messageOf } from "../tab/calls.ts";
import { openMoving, type Locate } from "../tab/stage/media.ts";
import { later, sleep } from "../tab/natives.ts";
import { Sources } from "./sources.ts";

const SETTINGS = ["speed", "bpm", "fps", "update", "afterUpdate"];
const SHOWS = /\brender\s*\(/;
/** How long a block that sleeps or loads holds up the change. */
const PATIENCE_MS = 5000;

interface Visit extends Block {
  outputs: Set<Output>;
  run: Run;
  /** Stops its timers, and gives back what it set. */
  undo: (() => void)[];
}

export class Guest {
  readonly sources: Sources;
  private readonly visits = new Map<string, Visit>();
  /** No entry means that the page's own code drew last. */
  private readonly owners = new Map<Output, Visit>();
  /** The page's Hydra may keep its names off `window`. */
  private readonly names: Record<string, unknown>;
  /** Stands for the page's own code, whose claims outweigh every block's. */
  private readonly host = new Run({ name: "", code: "", serial: Infinity }, false);
  private visiting?: Visit;
  private schedule?: Schedule;
  /** While set, code runs again only to get these outputs back. */
  private vacant?: Set<Output>;

  constructor(
    private readonly hydra: Hydra,
    private readonly report: (problem: Problem) => void,
    private readonly locate: Locate,
  ) {
    this.names = globals.o0 === hydra.o[0] ? globals : hydra.synth;
    runs.set("", this.host);
    enter(this.host);
    installInputs();
    // The page keeps the browser's own Web MIDI.
    Reflect.deleteProperty(navigator, "requestMIDIAccess");
    this.sources = this.lendSources();
    for (const output of hydra.o) {
      const render = output.render.bind(output);
      output.render = (passes) => this.draw(output, () => render(passes));
    }
  }

  private get current(): Visit | undefined {
    return this.visiting;
  }

  private set current(visit: Visit | undefined) {
    this.visiting = visit;
    enter(visit?.run ?? this.host);
  }

  /** A block's file is on the deck's machine, and not on the page's server. */
  private addressOf(kind: string, target: string): Promise<string> {
    return /^(https?|data|blob):/.test(target)
      ? Promise.resolve(target)
      : this.locate(kind, target);
  }

  private lendSources(): Sources {
    const sources = [0, 1, 2, 3].flatMap((index) => (this.names[`s${index}`] as Source) ?? []);
    surface.openMoving = (...args) =>
      // The runtime stays in the block that a load was for, and the page's own code may run next.
      openMoving(this.locate, ...args).finally(() =>
        later(() => enter(this.visiting?.run ?? this.host)),
      );
    return new Sources(sources, {
      isVisiting: () => this.visiting !== undefined,
      withImage: (target, use) => {
        const block = this.visiting?.name ?? "";
        this.addressOf("image", target).then(use, (thrown) =>
          this.report({
            kind: "load",
            block,
            message: `in the tab: ${target}: ${messageOf(thrown)}`,
          }),
        );
      },
    });
  }

  get speed(): number {
    return this.names.speed as number;
  }

  private draw(output: Output, setDraw: () => void): void {
    if (this.vacant && !this.vacant.has(output)) return;
    const before = output.draw;
    setDraw();
    if (this.schedule) output.draw = new Fade(output, this.schedule, before, output.draw).draw;
    this.current?.outputs.add(output);
    if (this.current) this.owners.set(output, this.current);
    else this.owners.delete(output);
  }

  private timers(visit: Visit): object {
    const owned = (
      start: (callback: () => void, delay?: number) => number,
      stop: (id: number) => void,
    ) => {
      const waiting = new Set<number>();
      visit.undo.push(() => waiting.forEach((id) => stop(id)));
      return (
        callback: (...args: unknown[]) => void,
        delay?: number,
        ...args: unknown[]
      ): number => {
        const id = start((...given) => {
          if (start !== setInterval) waiting.delete(id);
          const before = this.current;
          this.current = visit;
          try {
            callback(...args, ...given);
          } finally {
            this.current = before;
          }
        }, delay);
        waiting.add(id);
        return id;
      };
    };
    return {
      setTimeout: owned(setTimeout, clearTimeout),
      setInterval: owned(setInterval, clearInterval),
      requestAnimationFrame: owned(requestAnimationFrame, cancelAnimationFrame),
    };
  }

  private async evaluate(code: string, scope: object): Promise<void> {
    const load = globals.loadScript as (address: string) => Promise<void>;
    const loadScript = (target: string): Promise<void> =>
      this.addressOf("script", target).then(load);
    const run = new Function(
      "hydra",
      "scope",
      `with (hydra) with (scope) return (async () => {\n${code}\n})()`,
    );
    await Promise.race([
      run(this.names === globals ? {} : this.names, { ...scope, loadScript }),
      sleep(PATIENCE_MS),
    ]);
  }

  private async visit(block: Block): Promise<void> {
    this.end(block.name);
    const visit: Visit = { ...block, outputs: new Set(), run: new Run(block, false), undo: [] };
    runs.set(block.name, visit.run);
    const before = SETTINGS.map((name) => this.names[name]);
    this.visits.set(block.name, (this.current = visit));
    await this.evaluate(block.code, this.timers(visit)).catch((thrown) =>
      this.report({
        kind: "exception",
        block: block.name,
        message: `in the tab: ${messageOf(thrown)}`,
      }),
    );
    this.current = undefined;
    SETTINGS.forEach((name, index) => {
      const value = this.names[name];
      if (value !== before[index])
        visit.undo.push(() => this.names[name] === value && (this.names[name] = before[index]));
    });
  }

  private end(name: string): void {
    const visit = this.visits.get(name);
    if (!visit) return;
    visit.undo.forEach((undo) => undo());
    visit.run.ended = true;
    for (const all of [this.visits, runs]) all.delete(name);
    for (const key of visit.run.claims.keys()) enforce(key);
  }

  hush(): void {
    for (const name of this.visits.keys()) this.end(name);
    (this.names.hush as () => void)();
    this.names.speed = 1;
  }

  /** `ownCode` is the page's own sections, which get back the outputs that blocks let go of. */
  async play(program: Block[], fadeSeconds: number, ownCode: string[]): Promise<void> {
    const isSame = (a: Block, b?: Block): boolean => a.serial === b?.serial && a.code === b.code;
    const gone = [...this.visits.values()].filter(
      (visit) => !program.some((block) => isSame(block, visit)),
    );
    const arriving = program.filter((block) => !isSame(block, this.visits.get(block.name)));
    const shows = (blocks: Block[]): boolean => blocks.some(({ code }) => SHOWS.test(code));
    this.schedule = fadeSeconds > 0 ? new Schedule(fadeSeconds) : undefined;
    for (const { name } of gone) this.end(name);
    for (const block of arriving) await this.visit(block);

    const vacant = new Set(
      this.hydra.o.filter((output) => gone.includes(this.owners.get(output) as Visit)),
    );
    await this.handBack(vacant, shows(gone) && !shows(arriving), ownCode);
    this.sources.closeUnclaimed();
    this.schedule?.start();
    this.schedule = undefined;
  }

  private async handBack(
    vacant: Set<Output>,
    viewIsVacant: boolean,
    ownCode: string[],
  ): Promise<void> {
    if (vacant.size === 0 && !viewIsVacant) return;
    for (const output of vacant) {
      const clear = (): void =>
        this.hydra.regl.clear({ color: [0, 0, 0, 0], framebuffer: nextBuffer(output) });
      this.draw(output, () => (output.draw = clear));
    }
    if (viewIsVacant) (this.names.render as (output: Output) => void)(this.hydra.o[0]);
    // This is no new run: it starts no timers, sets nothing, and leaves the other outputs alone.
    const nothing = (): void => {};
    const settings = Object.fromEntries(SETTINGS.map((name) => [name, this.names[name]]));
    const quiet = {
      ...settings,
      setTimeout: nothing,
      setInterval: nothing,
      requestAnimationFrame: nothing,
      hush: nothing,
      ...(!viewIsVacant && { render: nothing }),
    };
    const heirs = [...this.visits.values()].filter(
      ({ outputs, code }) =>
        [...vacant].some((it) => outputs.has(it)) || (viewIsVacant && SHOWS.test(code)),
    );
    this.vacant = vacant;
    for (const heir of [...ownCode, ...heirs]) {
      this.current = typeof heir === "string" ? undefined : heir;
      // The person's text may be half typed.
      await this.evaluate(typeof heir === "string" ? heir : heir.code, { ...quiet }).catch(nothing);
    }
    this.vacant = this.current = undefined;
  }
}
