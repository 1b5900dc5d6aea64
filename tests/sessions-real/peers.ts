// Where `run` installed the real programs. Importing this enters a loopback-only network.

import { join } from "node:path";
import { enterPrivateNetwork } from "../support/ndi.ts";

if (enterPrivateNetwork()) throw new Error("these programs call home, so they need `unshare -rmn`");
if (!process.env.REAL_PEERS) throw new Error("start these tests with tests/sessions-real/run");
for (const name of Object.keys(process.env))
  if (/key|token|secret|proxy|^XDG_/i.test(name)) delete process.env[name];

export const AGENTS = join(process.env.REAL_PEERS, "agents/node_modules");
export const NODE = join(AGENTS, "node/bin/node");
export const VSCODE = join(process.env.REAL_PEERS, "vscode/out/node/entry.js");
