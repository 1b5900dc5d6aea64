// The session and the chat that the panel shows, and what the performer can do with them.
import type { Agent, Chat, Host, Notice, Session, Summary } from "./host.ts";
import { Mirror, ROOT } from "./host.ts";

export const AGENT_KEY = "deck.agent";
const TURNS_A_PAGE = 20;
const LISTED = 50;

const idOf = (uri: string): string => uri.slice(uri.indexOf(":/") + 2);

export class Store {
  onChange = (): void => {};
  /** Empty for a session that the next message will make. */
  uri = "";
  /** What the pickers say for the next message. */
  next: { agent?: string; model?: string } = {};
  private chatUri = "";
  private turns = TURNS_A_PAGE;
  private hasChosen = false;
  private readonly root = new Mirror(
    () => this.host.subscribe<{ agents: Agent[] }>(ROOT),
    () => this.onChange(),
  );
  private readonly list = new Mirror(
    () => this.host.call<{ items: Summary[] }>("listSessions", { limit: LISTED }),
    () => this.onChange(),
  );
  private readonly sessionMirror = new Mirror(
    () => (this.uri ? this.host.subscribe<Session>(this.uri) : undefined),
    () => this.followChat(),
  );
  private readonly chatMirror = new Mirror(
    () => (this.chatUri ? this.host.subscribe<Chat>(this.chatUri, this.turns) : undefined),
    () => this.onChange(),
  );

  constructor(readonly host: Host) {
    host.onOpen = () => {
      for (const it of [this.root, this.list, this.sessionMirror, this.chatMirror])
        void it.refresh();
    };
    host.onNotice = (method, notice) => this.hear(method, notice);
  }

  get agents(): Agent[] {
    return this.root.state?.agents ?? [];
  }

  get sessions(): Summary[] {
    return this.list.state?.items ?? [];
  }

  get session(): Session | undefined {
    return this.uri ? this.sessionMirror.state : undefined;
  }

  get chat(): Chat | undefined {
    return this.chatMirror.state?.resource === this.chatUri ? this.chatMirror.state : undefined;
  }

  get agent(): Agent | undefined {
    const id = this.session?.provider ?? this.next.agent;
    return this.agents.find(({ provider }) => provider === id) ?? this.agents[0];
  }

  private hear(method: string, { channel, action, session }: Notice): void {
    if (!action) {
      if (method === "root/sessionRemoved" && session === this.uri) this.open("");
      return void this.list.refresh();
    }
    if (channel === ROOT) return void this.root.refresh();
    if (channel === this.uri) {
      // Switching agents moves the session.
      const agent = action.type === "session/configChanged" && action.config?.[AGENT_KEY];
      if (agent && agent !== this.session?.provider) this.open(`${agent}:/${idOf(this.uri)}`);
      return void this.sessionMirror.refresh();
    }
    if (channel !== this.chatUri || action.type === "chat/draftChanged") return;
    const part = this.chat?.activeTurn?.responseParts.at(-1);
    if (!part || !("id" in part) || part.id !== action.partId)
      return void this.chatMirror.refresh();
    part.content += action.content;
    this.onChange();
  }

  /** Until the performer chooses, the panel shows the newest session. */
  suggest(summary: Summary | undefined): void {
    if (summary && !this.hasChosen && !this.uri) this.open(summary.resource);
  }

  open(uri: string): void {
    if (this.uri) this.host.unsubscribe(this.uri);
    [this.uri, this.next, this.hasChosen] = [uri, {}, true];
    this.sessionMirror.state = undefined;
    this.openChat("");
    void this.sessionMirror.refresh();
  }

  openChat(uri: string): void {
    if (this.chatUri) this.host.unsubscribe(this.chatUri);
    [this.chatUri, this.turns] = [uri, TURNS_A_PAGE];
    void this.chatMirror.refresh();
    this.onChange();
  }

  /** Falls back on the first chat, for a session just opened or a chat just deleted. */
  private followChat(): void {
    const { session } = this;
    if (session && !session.chats.some(({ resource }) => resource === this.chatUri))
      this.openChat(session.defaultChat);
    this.onChange();
  }

  showEarlier(): Promise<void> {
    this.turns *= 2;
    return this.chatMirror.refresh();
  }

  tellChat(action: object): Promise<void> {
    return this.host.dispatch(this.chatUri, action);
  }

  tellSession(action: object): Promise<void> {
    return this.host.dispatch(this.uri, action);
  }

  /** `kind` is what the message becomes while a turn runs. */
  async say(text: string, kind: "steering" | "queued"): Promise<void> {
    const model = this.next.model && { id: this.next.model };
    if (!this.uri) await this.create();
    if (!this.chatUri) throw new Error("The session is still opening.");
    const [id, message] = [crypto.randomUUID(), { text, origin: { kind: "user" }, model }];
    await this.tellChat(
      this.chat?.activeTurn
        ? { type: "chat/pendingMessageSet", kind, id, message }
        : { type: "chat/turnStarted", turnId: id, startedAt: new Date().toISOString(), message },
    );
    this.next = {};
  }

  private async create(): Promise<void> {
    const provider = this.agent?.provider;
    const channel = `${provider}:/${crypto.randomUUID()}`;
    const _meta = { model: this.next.model };
    await this.host.call("createSession", { channel, provider, _meta });
    const { creationError, defaultChat } = await this.host.subscribe<Session>(channel);
    if (creationError) {
      await this.host.call("disposeSession", { channel });
      throw new Error(creationError.message);
    }
    this.open(channel);
    this.openChat(defaultChat);
  }

  async branch(kind: "fork" | "sideChat", turnId: string): Promise<void> {
    const chat = `ahp-chat:/${crypto.randomUUID()}`;
    const source = { kind, chat: this.chatUri, turnId };
    await this.host.call("createChat", { channel: this.uri, chat, source });
    // An answer that is on its way may not have the new chat yet.
    this.sessionMirror.state = await this.host.subscribe<Session>(this.uri);
    this.openChat(chat);
  }
}
