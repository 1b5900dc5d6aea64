import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import type { TestContext } from "node:test";

/** Another program on a loopback port, which records what it is sent. */
export async function bystander(
  test: TestContext,
  port = 0,
  reply: (request: string) => string | Promise<string> = () => "hello",
): Promise<{ port: number; heard: () => string; close: () => Promise<void> }> {
  let heard = "";
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket);
    socket.on("error", () => {});
    socket.on("data", async (request) => {
      heard += request;
      const body = await reply(request.toString());
      socket.write(`HTTP/1.1 200 OK\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    });
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const close = async () => {
    for (const socket of sockets) socket.destroy();
    await new Promise((done) => server.close(done));
  };
  test.after(close);
  return { port: (server.address() as AddressInfo).port, heard: () => heard, close };
}
