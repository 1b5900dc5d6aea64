// The real NDI runtime and a real receiver, on a network that has nothing but loopback.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "./deck.ts";

const IS_INSIDE = "IN_PRIVATE_NETWORK";
const VENV_PYTHON = join(ROOT, ".venv/bin/python");
const PYTHON = existsSync(VENV_PYTHON) ? VENV_PYTHON : "python3";

/**
 * Runs this whole program again with a network and mounts of its own, and exits with it. Returns
 * nothing in there, and the reason where there can be no such namespace.
 */
export function enterPrivateNetwork(): string | undefined {
  if (process.env[IS_INSIDE]) {
    const names = Object.keys(networkInterfaces());
    if (names.join() !== "lo") throw new Error(`the network is not private: it has ${names}`);
    return undefined;
  }
  if (spawnSync("unshare", ["-rmn", "true"]).status !== 0) {
    return "NDI announces itself, so it runs only under Linux's `unshare -rmn`";
  }
  const enter = [
    "-rmn",
    "sh",
    "-c",
    'PATH="$PATH:/usr/sbin:/sbin"; ip link set lo up && exec "$@"',
  ];
  const program = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  // Avahi's daemon is reached through D-Bus, and would announce the sender outside.
  const env = { ...process.env, [IS_INSIDE]: "1", DBUS_SYSTEM_BUS_ADDRESS: "unix:path=/dev/null" };
  const { status } = spawnSync("unshare", [...enter, "sh", ...program], { stdio: "inherit", env });
  process.exit(status ?? 1);
}

/** What a deck needs to find the runtime that comes with `ndi-python`. */
export function ndiRuntime(): Record<string, string> {
  const find = "import importlib.util as it; print(it.find_spec('NDIlib').origin)";
  return { NDI_RUNTIME_DIR_V6: dirname(execFileSync(PYTHON, ["-c", find]).toString().trim()) };
}

export interface Received {
  /** As `Date.now()`. */
  at: number;
  width: number;
  height: number;
  /** The colours of the top left, top right, bottom left and bottom right. */
  quarters: number[][];
  /** Sixteen bars across the middle, read as bits from the lowest. */
  stamp: number;
}

export class Receiver {
  readonly frames: Received[] = [];
  private readonly child;

  /** `pid` is the sender's. With no Avahi to find it by name, it is reached by its port. */
  constructor(pid: number) {
    const sockets = execFileSync("ss", ["-Hltnp"]).toString().split("\n");
    const own = sockets.filter((line) => line.includes(`pid=${pid},`));
    const port = Math.max(...own.map((line) => Number(/:(\d+) /.exec(line)?.[1])));
    const script = join(ROOT, "tests/support/ndi_receiver.py");
    this.child = spawn(PYTHON, [script, `127.0.0.1:${port}`], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    createInterface(this.child.stdout).on("line", (line) => this.frames.push(JSON.parse(line)));
  }

  /** It stays connected, and takes nothing. */
  freeze(): void {
    this.child.kill("SIGSTOP");
  }

  end(): void {
    this.child.kill("SIGKILL");
  }
}
