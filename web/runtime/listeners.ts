// Callbacks for MIDI and OSC, which end with the block or the script that added them.
import { callBack } from "./exceptions.ts";
import { scriptVersions } from "./loads.ts";
import { describe, here, Refusal } from "./problems.ts";
import { current, enter, runs, type Run } from "./runs.ts";

const MAX_LISTENERS = 1000;

interface Listener<Event> {
  callback: (event: Event) => unknown;
  site: string;
  run: Run;
  /** A library adds its listeners once, whichever block asks it to, so they last as long as it does. */
  script?: { target: string; version: number };
}

function hasEnded({ run, script }: Listener<never>): boolean {
  return script ? scriptVersions.get(script.target) !== script.version : run.ended;
}

function runOf({ run, script }: Listener<never>): Run | undefined {
  return script ? [...runs.values()].find((other) => other.loads.has(script.target)) : run;
}

export class Listeners<Event> {
  private all: Listener<Event>[] = [];

  get isEmpty(): boolean {
    return this.all.every(hasEnded);
  }

  has(callback: unknown): boolean {
    return this.all.some((listener) => listener.callback === callback && !hasEnded(listener));
  }

  /** Returns a function that calls this listener alone. */
  add(callback: unknown): (event: Event) => void {
    if (typeof callback !== "function") {
      const message = `a listener must be a function, and got ${describe(callback)}`;
      throw new Refusal({ kind: "argument", message });
    }
    const same = this.all.find((other) => other.callback === callback && !hasEnded(other));
    if (same) return (event) => this.tell(same, event);
    this.remove(callback);
    if (this.all.length >= MAX_LISTENERS)
      throw new Refusal({ kind: "memory", message: `more than ${MAX_LISTENERS} listeners wait` });
    const site = here();
    const loaded = [...scriptVersions].find(([target]) => site.includes(target.slice(0, 200)));
    const script = loaded && { target: loaded[0], version: loaded[1] };
    const listener = {
      callback: callback as Listener<Event>["callback"],
      site,
      run: current,
      script,
    };
    this.all.push(listener);
    return (event) => this.tell(listener, event);
  }

  remove(callback: unknown): void {
    this.all = this.all.filter((listener) => listener.callback !== callback && !hasEnded(listener));
  }

  emit(event: Event): void {
    for (const listener of this.all) this.tell(listener, event);
  }

  private tell(listener: Listener<Event>, event: Event): void {
    const [before, run] = [current, runOf(listener)];
    if (!run || hasEnded(listener) || !this.all.includes(listener)) return;
    callBack(run, () => listener.callback(event), listener.site);
    enter(before);
  }
}

/** Picks out the messages that are new, by the serial that each starts with. */
export class Serials {
  private last?: number;

  /** What the first snapshot holds is `past`: it sets values, and calls no listener. */
  take<Message extends [number, ...unknown[]]>(
    messages: Message[],
  ): { unseen: Message[]; past: boolean } {
    const [newest, past] = [messages.at(-1)?.[0] ?? 0, this.last === undefined];
    // A deck that has restarted counts from the start.
    const last = this.last === undefined || this.last > newest ? 0 : this.last;
    this.last = newest;
    return { unseen: messages.filter(([serial]) => serial > last), past };
  }
}
