// The page's half of protocol 1, which npm's ohzi-core lacks. It keeps the original's awkward
// habits: a queue that waits for a frame without end, and a redial after every close.

const REDIAL_MS = 2000;

export class Bridge {
  handlers = new Map();
  queue = [];
  /** Every frame from the host, for tests to read. */
  heard = [];

  register(cmd, timing, handler) {
    this.handlers.set(cmd, { timing, handler });
  }

  dial(port, protocol, describeApp) {
    const socket = (this.socket = new WebSocket(`ws://127.0.0.1:${port}`));
    socket.onopen = () => this.send({ event: "hello", protocol, app: describeApp() });
    socket.onclose = () => setTimeout(() => this.dial(port, protocol, describeApp), REDIAL_MS);
    socket.onmessage = ({ data }) => {
      const frame = JSON.parse(data);
      this.heard.push(frame);
      if (typeof frame.id !== "string" || typeof frame.cmd !== "string") return;
      if (this.handlers.get(frame.cmd)?.timing === "frame_end") this.queue.push(frame);
      else this.run(frame);
    };
  }

  endFrame() {
    for (const frame of this.queue.splice(0)) this.run(frame);
  }

  async run({ id, cmd, args = {} }) {
    try {
      const { handler } = this.handlers.get(cmd) ?? fail("unknown_command", `No ${cmd}`);
      this.send({ id, ok: true, result: await handler(args) });
    } catch ({ code = "handler_failed", message }) {
      this.send({ id, ok: false, error: { code, message } });
    }
  }

  send(frame) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(frame));
  }
}

export function fail(code, message) {
  throw Object.assign(new Error(message), { code });
}
