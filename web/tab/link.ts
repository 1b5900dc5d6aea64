// A tab's connection to the deck. It comes back by itself.
import { messageOf, Questions } from "./calls.ts";
import { later } from "./natives.ts";
import { PACKET, type Request, type Role, type Span, type Topics } from "./protocol.ts";

const RETRY_MS = 500;
/** The deck does not run a call that reaches it later than this. */
const CALL_DEADLINE_MS = 5000;

export interface Wire {
  send(data: string | ArrayBuffer): void;
  /** Earlier messages are still on their way. */
  isBusy(): boolean;
}

export interface WireEvents {
  open(): void;
  message(text: string): void;
  close(): void;
}

export type Dial = (events: WireEvents) => Wire;

export function webSocket(url: string): Dial {
  return (events) => {
    const socket = new WebSocket(url);
    socket.onopen = events.open;
    socket.onmessage = ({ data }) => events.message(data);
    socket.onclose = events.close;
    return { send: (data) => socket.send(data), isBusy: () => socket.bufferedAmount > 0 };
  };
}

export interface Hello {
  adapter: "deck" | "ojack" | "generic";
  role?: Role;
  key?: string;
  ticket?: string;
}

export interface Welcome {
  /** Set for the operator. */
  key: string | null;
  outdated: boolean;
  command: string;
  media: string;
}

interface Events extends Topics {
  welcome: Welcome;
  closed: undefined;
  role: { role: Role; tabs: number };
  feed: { fps: number };
  listen: undefined;
}

export interface Refusal {
  ok: false;
  error: string;
  say: string;
  hint: string;
}

export class Link {
  /** Unset while there is no connection. */
  welcome?: Welcome;
  readonly latest: Partial<Events> = {};
  onRequest: (request: Request, id: number) => Promise<unknown> = () =>
    Promise.reject("it is starting");
  private wire?: Wire;
  private readonly questions = new Questions();
  private readonly listeners = new Map<string, ((value: never) => void)[]>();

  constructor(
    private readonly dial: Dial,
    private readonly hello: () => Hello,
  ) {
    this.connect();
  }

  on<Name extends keyof Events>(name: Name, listener: (value: Events[Name]) => void): void {
    this.listeners.set(name, [...(this.listeners.get(name) ?? []), listener]);
  }

  private emit(name: string, value?: unknown): void {
    Object.assign(this.latest, { [name]: value });
    for (const listener of this.listeners.get(name) ?? []) listener(value as never);
  }

  private connect(): void {
    this.wire = this.dial({
      open: () => {
        // A deck that has restarted goes on from this clock.
        const { clock } = this.latest;
        this.wire?.send(JSON.stringify({ ...this.hello(), clock, version: "WEB_VERSION" }));
      },
      message: (text) => this.hear(text),
      close: () => {
        this.welcome = undefined;
        this.questions.failAll("the connection to the deck was lost before it answered");
        this.emit("closed");
        later(() => this.connect(), RETRY_MS);
      },
    });
  }

  private hear(text: string): void {
    const message = JSON.parse(text);
    if (message.type === "welcome") this.welcome = message;
    if (message.type === "topic") this.emit(message.topic, message.value);
    else if (message.type === "answer")
      this.questions.answer(message.id, message.result, message.error);
    else if (message.type !== "request") this.emit(message.type, message);
    else if (Date.now() < message.deadline) void this.serve(message.id, message.request);
  }

  private async serve(id: number, request: Request): Promise<void> {
    const { wire } = this;
    const outcome = await this.onRequest(request, id).then(
      (result) => ({ result }),
      (thrown) => ({ error: messageOf(thrown) }),
    );
    // On a new connection, the id would name another request.
    if (wire === this.wire) this.send({ type: "reply", id, ...outcome });
  }

  /** Nothing is kept for later: with no connection, the message is dropped. */
  send(message: object): void {
    if (this.welcome) this.wire?.send(JSON.stringify(message));
  }

  /**
   * Sends only bytes, since a sketch can choose what its stage hands over. A feed's frames are
   * dropped and never queued.
   */
  sendPacket(packet: unknown): void {
    if (!this.welcome || !(packet instanceof ArrayBuffer)) return;
    const isFrame = new Uint32Array(packet, 0, 1)[0] === PACKET.frame;
    if (!isFrame || !this.wire?.isBusy()) this.wire?.send(packet);
  }

  ask<Result>(question: object): Promise<Result> {
    if (!this.welcome)
      return Promise.reject(new Error("the deck is not connected, so nothing was sent"));
    return this.questions.ask((id) => this.send({ type: "ask", id, question }));
  }

  outline(text: string): Promise<Span[]> {
    return this.ask({ type: "outline", text });
  }

  /** The address of a file or a download that a sketch names. */
  async locate(kind: string, target: string): Promise<string> {
    const address = await this.ask<string>({ type: "locate", kind, target });
    return `${this.welcome?.media}${address}`;
  }

  /** Calls a tool as the operator. */
  call<Result>(tool: string, args: object = {}): Promise<({ ok: true } & Result) | Refusal> {
    const question = {
      type: "call",
      tool,
      arguments: args,
      deadline: Date.now() + CALL_DEADLINE_MS,
    };
    return this.ask<{ ok: true } & Result>(question).catch((thrown): Refusal => ({
      ok: false,
      error: "unreachable",
      say: messageOf(thrown),
      hint: "",
    }));
  }
}
