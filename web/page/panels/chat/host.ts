// The page's connection to the agent sessions, and the parts of their state that it shows.
import type { Link } from "../../../tab/link.ts";

const RETRY_MS = 500;
export const ROOT = "ahp-root://";
export const STATUS = { running: 8, asking: 16, read: 32, done: 64 };

export interface Agent {
  provider: string;
  displayName: string;
  models: { id: string; name: string }[];
}

export interface Summary {
  resource: string;
  title: string;
  status: number;
}

export interface Picker {
  title: string;
  enum?: string[];
  enumLabels?: string[];
}

export interface Session {
  provider: string;
  creationError?: { message: string };
  chats: Summary[];
  defaultChat: string;
  config: { schema: { properties: Record<string, Picker> }; values: Record<string, unknown> };
}

export interface Message {
  text: string;
  model?: { id: string };
}

export interface ToolCall {
  toolCallId: string;
  status: string;
  displayName: string;
  invocationMessage?: string;
  toolInput?: string;
  success?: boolean;
  options?: { id: string; label: string; kind: string }[];
  content?: { text?: string; uri?: string; contentType?: string; after?: { uri: string } }[];
}

export type Part =
  | { kind: "markdown" | "reasoning"; id: string; content: string }
  | { kind: "systemNotification"; content: string }
  | { kind: "toolCall"; toolCall: ToolCall }
  | { kind: "error"; error: { message: string } };

export interface Turn {
  id: string;
  message: Message;
  responseParts: Part[];
  state?: string;
}

export interface Chat {
  resource: string;
  status: number;
  turns: Turn[];
  turnsNextCursor?: string;
  activeTurn?: Turn;
  steeringMessage?: { id: string; message: Message };
  queuedMessages?: { id: string; message: Message }[];
}

export interface Notice {
  channel: string;
  session?: string;
  action?: { type: string; partId?: string; content?: string; config?: Record<string, string> };
  origin?: { clientId: string; clientSeq: number };
  rejectionReason?: string;
}

interface Waiter {
  resolve(result: never): void;
  reject(error: Error): void;
}

export class Host {
  onOpen = (): void => {};
  onNotice = (_method: string, _notice: Notice): void => {};
  private socket?: WebSocket;
  private count = 0;
  private readonly clientId = crypto.randomUUID();
  /** By the number of a request or an action. */
  private readonly waiting = new Map<number, Waiter>();

  constructor(private readonly link: Link) {
    link.on("welcome", () => this.connect());
  }

  private connect(): void {
    const key = this.link.welcome?.key;
    if (!key || this.socket) return;
    const socket = (this.socket = new WebSocket(`ws://${location.host}/sessions`, ["ahp", key]));
    socket.onopen = () => {
      const hello = { protocolVersions: ["1.0.0"], clientId: this.clientId };
      this.call("initialize", hello).then(this.onOpen, () => socket.close());
    };
    socket.onmessage = ({ data }) => this.hear(data);
    socket.onclose = () => {
      this.socket = undefined;
      for (const id of this.waiting.keys()) this.settle(id, "The connection to the deck was lost.");
      setTimeout(() => this.connect(), RETRY_MS);
    };
  }

  private hear(text: string): void {
    const { id, result, error, method, params } = JSON.parse(text);
    if (!method) return this.settle(id, error?.message, result);
    const notice: Notice = params;
    if (notice.origin?.clientId === this.clientId)
      this.settle(notice.origin.clientSeq, notice.rejectionReason);
    if (!notice.rejectionReason) this.onNotice(method, notice);
  }

  private settle(id: number, fault?: string, result?: unknown): void {
    const waiter = this.waiting.get(id);
    this.waiting.delete(id);
    if (fault) waiter?.reject(new Error(fault));
    else waiter?.resolve(result as never);
  }

  private send<Result>(message: (id: number) => object): Promise<Result> {
    if (!this.post(message(++this.count)))
      return Promise.reject(new Error("The deck is not connected, so nothing was sent."));
    return new Promise((resolve, reject) => this.waiting.set(this.count, { resolve, reject }));
  }

  private post(message: object): boolean {
    if (this.socket?.readyState !== WebSocket.OPEN) return false;
    this.socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
    return true;
  }

  call<Result>(method: string, params: object = {}): Promise<Result> {
    return this.send((id) => ({ id, method, params: { channel: ROOT, ...params } }));
  }

  /** Settles when the deck has taken the action, or has rejected it. */
  dispatch(channel: string, action: object): Promise<void> {
    return this.send((clientSeq) => ({
      method: "dispatchAction",
      params: { channel, clientSeq, action },
    }));
  }

  async subscribe<State>(channel: string, turns?: number): Promise<State> {
    const params = { channel, view: { turns } };
    return (await this.call<{ snapshot: { state: State } }>("subscribe", params)).snapshot.state;
  }

  unsubscribe(channel: string): void {
    this.post({ method: "unsubscribe", params: { channel } });
  }
}

/**
 * The deck's own state of one thing. The page has no reducer that could disagree with the deck's:
 * after a change it asks again, with one question on its way at a time.
 */
export class Mirror<State> {
  state?: State;
  private isAsking = false;
  private isStale = false;

  constructor(
    private readonly ask: () => Promise<State> | undefined,
    private readonly onChange: () => void,
  ) {}

  async refresh(): Promise<void> {
    this.isStale = true;
    if (this.isAsking) return;
    this.isAsking = true;
    while (this.isStale) {
      this.isStale = false;
      // A channel that has gone, or a lost connection, brings a notice of its own.
      this.state = await this.ask()?.catch(() => undefined);
      this.onChange();
    }
    this.isAsking = false;
  }
}
