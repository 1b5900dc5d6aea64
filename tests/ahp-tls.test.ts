// An address that is not loopback, inside a network that has nothing else.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Ahp, mint, sessionDeck } from "./support/ahp.ts";
import { enterPrivateNetwork } from "./support/ndi.ts";

const skip = enterPrivateNetwork() && "listening on every address needs Linux's `unshare -rmn`";

test("it needs TLS and a Host that it knows, and keeps its secrets", { skip }, async (t) => {
  const deck = sessionDeck(t, { HYDRA_AHP_HOST: "0.0.0.0" });
  assert.match((await deck.cli(["token", "url"])).stderr, /needs HYDRA_AHP_TLS_CERT/);
  await deck.stop();

  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(deck.folder, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=deck.test".split(" ");
  execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "pipe" });
  Object.assign(deck.env, {
    HYDRA_AHP_TLS_CERT: cert,
    HYDRA_AHP_TLS_KEY: key,
    HYDRA_AHP_PREFERRED_HOST: "deck.test",
    HYDRA_AHP_ALLOWED_HOSTS: "one.test, two.test",
  });
  const printed = await mint(deck, "read");
  assert.match(printed, /^wss:\/\/deck\.test:\d+\?tkn=/);
  const url = printed.replace("deck.test", "127.0.0.1");
  const trust = { ca: readFileSync(cert), servername: "deck.test" };
  const open = (Host: string) => Ahp.open(url, "1.0.0", { ...trust, headers: { Host } });
  await open("deck.test");
  await assert.rejects(open("rebound.test"), /403/);
  await assert.rejects(Ahp.dial(url.replace("wss:", "ws:")));
  const client = await open("Two.test:1");
  await assert.rejects(client.call("resourceRead", { uri: `file://${key}` }), { code: -32009 });

  // This test has mounts of its own, and a bind mount gives the home a second real path.
  const alias = join(deck.folder, "work");
  execFileSync("mount", ["--bind", deck.home, alias]);
  const read = client.call("resourceRead", { uri: `file://${alias}/operator.key` });
  await assert.rejects(
    read.finally(() => execFileSync("umount", [alias])),
    { code: -32009 },
  );
});
