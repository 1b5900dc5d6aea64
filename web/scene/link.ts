// The socket to the deck: OHZI's protocol 1, with deadlines and binary pictures added.
// A message is a task of its own, so a command never runs in the middle of a frame.

import { Failure } from "./failure.ts";
import { epoch, later } from "./natives.ts";

const PROTOCOL = 1;
const REDIAL_MS = 1000;

export interface Deadline {
  /** In epoch milliseconds. The deck is on this machine, so it reads the same clock. */
  deadline: number;
}

/** The deck has checked the arguments against the tool's schema. */
export type Handler = (args: never, limits: Deadline) => object | Promise<object>;

export interface Commands {
  immediate: Record<string, Handler>;
  /** These take time, and would spoil one another if they overlapped. */
  inTurn: Record<string, Handler>;
}

interface Command extends Deadline {
  id: string;
  cmd: string;
  args: never;
}

/** A lone surrogate in a name is JSON that the deck's parser refuses. */
function json(value: unknown): string {
  return JSON.stringify(value).replace(/\\\\|\\ud[89a-f][\da-f]{2}/g, (escape) =>
    escape.length > 2 ? "\ufffd" : escape,
  );
}

/** With an attachment, a reply is binary: its JSON, a zero byte, and the attachment. */
function success(id: string, { attachment, ...result }: { attachment?: Uint8Array }) {
  const text = json({ id, ok: true, result });
  if (!attachment) return text;
  const head = new TextEncoder().encode(text);
  const bytes = new Uint8Array(head.length + 1 + attachment.length);
  bytes.set(head);
  bytes.set(attachment, head.length + 1);
  return bytes;
}

async function run(socket: WebSocket, command: Command, handler?: Handler): Promise<void> {
  const { id, cmd, args, deadline } = command;
  // The caller has been told by now that this did not run.
  if (epoch() > deadline || socket.readyState !== WebSocket.OPEN) return;
  try {
    if (!handler) throw new Failure("unknown_command", `scene.js has no command "${cmd}".`);
    socket.send(json({ event: "started", id }));
    socket.send(success(id, await handler(args, command)));
  } catch (error) {
    const code = error instanceof Failure ? error.code : "handler_failed";
    const message = error instanceof Error ? error.message : String(error);
    socket.send(json({ id, ok: false, error: { code, message } }));
  }
}

export function connect(url: URL, commands: Commands, describeApp: () => object): void {
  const socket = new WebSocket(url);
  let turn: Promise<unknown> = Promise.resolve();
  socket.onopen = () =>
    socket.send(json({ event: "hello", protocol: PROTOCOL, script: true, app: describeApp() }));
  socket.onclose = () => later(() => connect(url, commands, describeApp), REDIAL_MS);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.event === "refused") {
      console.warn(`hydra-deck refused this page: ${message.reason}`);
      socket.onclose = null;
    } else if (message.cmd in commands.inTurn) {
      // An app's view or mode that never finishes keeps its turn only until its deadline.
      const lapse = new Promise((done) => later(done, message.deadline - epoch()));
      const handler = commands.inTurn[message.cmd];
      turn = turn.then(() => Promise.race([run(socket, message, handler), lapse]));
    } else if (message.cmd) void run(socket, message, commands.immediate[message.cmd]);
  };
}
