// The input half of Web MIDI, as hydra-midi and hand-written listeners use it, fed by the deck.
import { Listeners } from "./listeners.ts";
import { current } from "./runs.ts";
import { globals } from "./surface.ts";
import { now } from "./timers.ts";

export interface Port {
  id: string;
  name: string;
}

type Tell = (event: object) => void;

/** What the deck's own tool sends comes from here. */
const DECK_PORT: Port = { id: "deck", name: "hydra-deck" };
const MAX_ACCESSES = 256;

let ports: Port[] = [];
/** For each port, the last message of each controller. */
const controllers = new Map<string, Map<string, number[]>>();

/** As much of an EventTarget as it takes for one kind of event. */
class Target {
  readonly listeners = new Listeners<object>();
  protected handler: unknown = null;

  constructor(
    private readonly eventType: string,
    private readonly onAdd: (tell: Tell) => void = () => {},
  ) {}

  addEventListener(type: string, callback: unknown): void {
    if (type !== this.eventType) return;
    const isNew = !this.listeners.has(callback);
    const tell = this.listeners.add(callback);
    if (isNew) this.onAdd(tell);
  }

  removeEventListener(_type: string, callback: unknown): void {
    this.listeners.remove(callback);
  }

  protected setHandler(callback: unknown): void {
    this.listeners.remove(this.handler);
    this.handler = callback;
    if (callback) this.addEventListener(this.eventType, callback);
  }
}

class Input extends Target {
  readonly type = "input";
  readonly manufacturer = "";
  readonly id: string;
  readonly name: string;
  state = "connected";
  connection = "closed";

  constructor(
    { id, name }: Port,
    private readonly access: Access,
  ) {
    super("midimessage", (tell) => this.welcome(tell));
    [this.id, this.name] = [id, name];
  }

  get onmidimessage(): unknown {
    return this.handler;
  }

  set onmidimessage(callback: unknown) {
    this.setHandler(callback);
  }

  async open(): Promise<this> {
    if (this.connection === "open") return this;
    this.connection = "open";
    // As in a browser, the event comes once the caller has had time to listen for it.
    await Promise.resolve();
    this.access.announce(this);
    return this;
  }

  close(): Promise<this> {
    this.connection = "closed";
    return Promise.resolve(this);
  }

  event(bytes: number[]): object {
    const data = Uint8Array.from(bytes);
    return { type: "midimessage", data, target: this, currentTarget: this, timeStamp: now };
  }

  /** A new listener is told where the controllers stand, so that an edit does not zero them. */
  private welcome(tell: Tell): void {
    void this.open();
    // Later, since a script may make its table of values after it starts to listen.
    (globals.setTimeout as (callback: () => void) => void)(() => {
      for (const bytes of controllers.get(this.id)?.values() ?? []) tell(this.event(bytes));
    });
  }
}

class Access extends Target {
  readonly inputs = new Map<string, Input>();
  readonly outputs = new Map();
  readonly sysexEnabled = false;
  /** A port that comes back keeps its listeners. */
  private readonly seen = new Map<string, Input>();

  readonly #run = current;

  constructor() {
    super("statechange");
    this.follow();
  }

  get onstatechange(): unknown {
    return this.handler;
  }

  set onstatechange(callback: unknown) {
    this.setHandler(callback);
  }

  get isInUse(): boolean {
    const targets = [this, ...this.seen.values()];
    return !this.#run.ended || targets.some((target) => !target.listeners.isEmpty);
  }

  announce(port: Input): void {
    this.listeners.emit({ type: "statechange", port, target: this, currentTarget: this });
  }

  follow(): void {
    const before = [...this.inputs.values()];
    this.inputs.clear();
    for (const port of [...ports, DECK_PORT]) {
      const input = this.seen.get(port.id) ?? new Input(port, this);
      for (const list of [this.seen, this.inputs]) list.set(port.id, input);
    }
    for (const input of this.seen.values()) {
      const isThere = this.inputs.has(input.id);
      input.state = isThere ? "connected" : "disconnected";
      if (isThere !== before.includes(input)) this.announce(input);
    }
  }

  deliver(port: string, bytes: number[]): void {
    const input = this.inputs.get(port);
    if (!input) return;
    // Many sketches look through the ports only once. They hear a later one as they hear the deck's.
    const isUnknown = input.listeners.isEmpty && this.listeners.isEmpty;
    (isUnknown ? this.inputs.get(DECK_PORT.id) : input)?.listeners.emit(input.event(bytes));
  }
}

let accesses: Access[] = [];

export function requestAccess(): Promise<object> {
  const access = new Access();
  accesses = [...accesses.filter((other) => other.isInUse), access].slice(-MAX_ACCESSES);
  return Promise.resolve(access);
}

export function setPorts(next: Port[]): void {
  if (next.length === ports.length && next.every(({ id }, at) => ports[at]?.id === id)) return;
  ports = next;
  for (const access of accesses) access.follow();
}

export function noteController(port: string, bytes: number[]): void {
  const known = controllers.get(port) ?? new Map<string, number[]>();
  controllers.set(port, known.set(`${bytes[0]} ${bytes[1]}`, bytes));
}

export function deliver(port: string, bytes: number[]): void {
  for (const access of accesses) access.deliver(port, bytes);
}
