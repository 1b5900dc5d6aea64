// Asks an agent for a change without leaving the picture.
import type { Link } from "../../../tab/link.ts";
import { button, fill, h } from "../../dom.ts";
import { say } from "../../messages.ts";
import type { Panel } from "../drawer.ts";
import { Host, STATUS, type Summary } from "./host.ts";
import { AGENT_KEY, Store } from "./store.ts";
import { attempt, Transcript } from "./transcript.ts";

interface Menu {
  label: string;
  value: string | undefined;
  /** Values and their names. */
  choices: string[][];
  choose(value: string): void;
}

/** Draws again only after a change, so that an open menu stays open while an answer streams. */
function menuRow(className: string): [HTMLElement, (menus: Menu[]) => void] {
  const element = h("div", className);
  let drawn = "";
  const select = ({ label, value, choices, choose }: Menu) => {
    const options = choices.map(([it, name]) => new Option(name, it, false, it === value));
    const menu = h("select", { ariaLabel: label, title: label }, ...options);
    menu.onchange = () => {
      drawn = "";
      choose(menu.value);
    };
    return menu;
  };
  const draw = (menus: Menu[]) => {
    if (drawn !== (drawn = JSON.stringify(menus))) fill(element, ...menus.map(select));
  };
  return [element, draw];
}

const isAsking = ({ status }: Summary): boolean => Boolean(status & STATUS.asking);

function choice(it: Summary): string[] {
  const mark = isAsking(it) ? "? " : it.status & STATUS.read ? "" : "• ";
  return [it.resource, `${mark}${it.title || "New chat"}`];
}

function places(store: Store): Menu[] {
  const open = store.sessions.filter(
    ({ status, resource }) => !(status & STATUS.done) || resource === store.uri,
  );
  const chats = store.session?.chats ?? [];
  const sessions: Menu = {
    label: "Session",
    value: store.uri,
    choices: [["", "New session"], ...open.map(choice)],
    choose: (uri) => store.open(uri),
  };
  const chat: Menu = {
    label: "Chat",
    value: store.chat?.resource,
    choices: chats.map(choice),
    choose: (uri) => store.openChat(uri),
  };
  return chats.length > 1 ? [sessions, chat] : [sessions];
}

function pickers(store: Store): Menu[] {
  const { session, chat, agent } = store;
  const set = (key: string, value: unknown) =>
    attempt(
      store
        .tellSession({ type: "session/configChanged", config: { [key]: value } })
        .finally(store.onChange),
    );
  const agents: Menu = {
    label: "Agent",
    value: agent?.provider,
    choices: store.agents.map(({ provider, displayName }) => [provider, displayName]),
    choose: (id) => {
      if (store.uri) return set(AGENT_KEY, id);
      store.next = { agent: id };
      store.onChange();
    },
  };
  const models: Menu = {
    label: "Model",
    value: store.next.model ?? (chat?.activeTurn ?? chat?.turns.at(-1))?.message.model?.id,
    choices: agent?.models.map(({ id, name }) => [id, name]) ?? [],
    choose: (id) => (store.next.model = id),
  };
  const settings = Object.entries(session?.config.schema.properties ?? {})
    .filter(([key]) => key !== AGENT_KEY)
    .sort(([a], [b]) => a.localeCompare(b))
    .map(([key, { title, enum: values, enumLabels }]): Menu => {
      const names = enumLabels ?? [`${title} on`, `${title} off`];
      return {
        label: title,
        value: String(session?.config.values[key]),
        choices: (values ?? ["true", "false"]).map((value, index) => [
          value,
          names[index] ?? value,
        ]),
        choose: (value) => set(key, values ? value : value === "true"),
      };
    });
  return [agents, models, ...settings].filter(({ choices }) => choices.length > 0);
}

export function chat(link: Link): Panel {
  const store = new Store(new Host(link));
  const transcript = new Transcript(store);
  const [placeRow, drawPlaces] = menuRow("places");
  const [pickerRow, drawPickers] = menuRow("pickers");
  const input = h("textarea", { rows: 2, ariaLabel: "Message" });

  const send = async (kind: "steering" | "queued") => {
    const text = input.value.trim();
    if (!text || input.readOnly) return;
    // The words stay until the deck has them.
    input.readOnly = true;
    await store.say(text, kind).finally(() => (input.readOnly = false));
    input.value = "";
    transcript.toEnd();
  };
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    attempt(send(event.altKey ? "queued" : "steering"));
  };
  const submit = button("Send", () => attempt(send("steering")));
  const queue = button("Queue", () => attempt(send("queued")), "Send after this turn (Alt-Enter)");
  const stop = button("Stop", () =>
    attempt(store.tellChat({ type: "chat/turnCancelled", turnId: store.chat?.activeTurn?.id })),
  );
  const finish = async () => {
    await store.tellSession({ type: "session/isArchivedChanged", isArchived: true });
    store.open("");
  };
  const done = button("Done", () => attempt(finish()), "Put this session away. It is kept");
  const element = h(
    "div",
    "chat",
    h("div", "row", placeRow, done),
    transcript.element,
    input,
    h("div", "row controls", pickerRow, stop, queue, submit),
  );

  let markedTurn: string | undefined;
  const markRead = () => {
    const { chat } = store;
    const last = `${chat?.resource} ${chat?.turns.at(-1)?.id}`;
    if (!chat || chat.activeTurn || chat.status & STATUS.read || markedTurn === last) return;
    markedTurn = last;
    attempt(store.tellChat({ type: "chat/isReadChanged", isRead: true }));
  };
  const draw = () => {
    store.suggest(store.sessions.find(({ status }) => !(status & STATUS.done)));
    const isWorking = Boolean(store.chat?.activeTurn);
    drawPlaces(places(store));
    drawPickers(pickers(store));
    transcript.draw();
    done.hidden = !store.uri;
    stop.hidden = queue.hidden = !isWorking;
    submit.textContent = isWorking ? "Steer" : "Send";
    input.placeholder = isWorking ? "Steer the agent" : "Slower, and more blue";
    markRead();
  };

  let [isDue, asking] = [false, [] as Summary[]];
  store.onChange = () => {
    const before = asking.map(({ resource }) => resource);
    asking = store.sessions.filter(isAsking);
    const news = asking.find(({ resource }) => !before.includes(resource));
    if (news && !(element.isConnected && news.resource === store.uri))
      say("warning", `An agent asks for permission in “${news.title}”.`, "Open Chat to answer.");
    if (isDue || !element.isConnected) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
  const show = () => {
    if (asking[0] && !asking.some((it) => it.resource === store.uri))
      store.open(asking[0].resource);
    draw();
    transcript.toEnd();
    input.focus();
  };
  return { title: "Chat", element, show };
}
