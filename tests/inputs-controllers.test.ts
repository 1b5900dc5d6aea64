// MIDI from recorded bytes, OSC over a real socket, and the tempo.

import assert from "node:assert/strict";
import { createSocket } from "node:dgram";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Deck, until } from "./support/deck.ts";
import { accepted, refused, write } from "./support/hydra.ts";
import { oscBundle, oscMessage, shrink, turns } from "./support/inputs.ts";

async function start(t) {
  const deck = await shrink(await Deck.start(t));
  const send = (hex: string, more = {}) =>
    accepted(
      deck.call("hydra_midi", { send: [...Buffer.from(hex.replace(/ /g, ""), "hex")], ...more }),
    );
  return { deck, send, bpm: async () => (await deck.call("hydra_state")).bpm };
}

function oscSender(t, listening: string) {
  const socket = createSocket("udp4");
  t.after(() => socket.close());
  const [host, port] = listening.split(":");
  assert.equal(host, "127.0.0.1");
  return (packet: Buffer) => socket.send(packet, Number(port), host);
}

test("sketches read controllers, notes and the bend", async (t) => {
  const { deck, send } = await start(t);
  await write(deck, "a", "solid(midiIn.cc(21), midiIn.note(60, 2), () => -midiIn.bend()).out()");
  // Running status, a clock pulse inside a message, system exclusive, and a note on another channel.
  const state = await send("b0 15 10 15 f8 7f f0 7e 15 00 f7 90 3c 7f");
  assert.deepEqual([state.received, state.recent[1]], [3, "cc 21, channel 1: 1.000"]);
  await turns(deck, "ff0000");
  await send("91 3c 7f e0 00 00");
  await turns(deck, "ffffff");
  await send("91 3c 00");
  await turns(deck, "ff00ff");

  const counting =
    "let n = 0; midiIn.on(({ type, value }) => { if (type == 'note' && value) n++ })";
  await accepted(
    deck.call("hydra_sketch", { code: `${counting}; solid(midiIn.cc(21), () => n / 5).out()` }),
  );
  await turns(deck, "ff0000");
  await send("90 24 7f 24 00 24 7f 24 00");
  await turns(deck, "ff6600");
  await refused("bad_arguments", deck.call("hydra_midi", { send: [21, 127] }));
});

/** Uses the browser as hydra-midi does: its listeners are added once, when its ports open. */
const LIBRARY = `(() => {
  const monitor = document.querySelector(".hydra-midi-gui")
  monitor.querySelector(".hydra-midi-inputs")
  let access
  window.seen = JSON.parse(sessionStorage.getItem("seen") || "{}")
  const note = ({ data, target }) => { seen[data[1]] = target.name ? data[2] / 127 : 0 }
  window.startMidi = async () => {
    if (access) return
    access = await navigator.requestMIDIAccess()
    for (const input of access.inputs.values()) input.open()
    access.addEventListener("statechange", ({ port }) => {
      if (port.state === "connected") access.inputs.get(port.id).addEventListener("midimessage", note)
    })
  }
})()`;

test("Web MIDI works for libraries and for plain listeners, through edits", async (t) => {
  const { deck, send } = await start(t);
  writeFileSync(join(deck.home, "media", "midi.js"), LIBRARY);
  await write(deck, "library", "await loadScript('midi.js')");
  await write(deck, "a", "await startMidi(); solid(() => seen[1] ?? 0).out()");
  await send("b0 01 7f");
  await turns(deck, "ff0000");
  await write(deck, "a", "await startMidi(); solid(0, () => seen[2] ?? 0).out()");
  await send("b0 02 7f");
  await turns(deck, "00ff00");

  const plain = `navigator.requestMIDIAccess().then((access) => {
      for (const input of access.inputs.values()) input.onmidimessage = ({ data }) => { cc[data[1]] = data[2]; calls++ }
    })
    cc = Array(128).fill(0); calls = 0
    solid(() => cc[1] / 127, 0, () => calls / 5).out()`;
  for (const edit of ["", "// again"]) {
    await write(deck, "a", plain + edit);
    await turns(deck, "ff0066");
  }
  await send("b0 01 00");
  await turns(deck, "000099");
});

test("a knob learns a controller, and still has it after a restart", async (t) => {
  const { deck, send } = await start(t);
  const knob = async (args = {}) =>
    (await accepted(deck.call("hydra_knob", { name: "k", ...args }))).knobs[0];
  await write(deck, "a", "solid(() => knob('k', 10, { min: 10, max: 20 }) / 10 - 1).out()");
  assert.equal((await knob({ learn: true })).learning, true);
  await send("80 3c 00 b2 4a 7f b2 4b 00");
  const learnt = await knob();
  assert.deepEqual(
    [learnt.learning, learnt.controller, learnt.value],
    [false, "cc 74, channel 3", 20],
  );
  await turns(deck, "ff0000");
  await until(async () =>
    (await deck.call("hydra_document")).settings.some(({ name }) => name === "@knob-k"),
  );
  await deck.kill();
  await deck.start();
  assert.equal((await knob()).value, 20);
  await send("b2 4a 00");
  await turns(deck, "000000");
  assert.equal((await knob({ learn: false })).controller, undefined);
  await send("b2 4a 7f");
  assert.equal((await knob()).value, 10);

  await deck.stop();
  writeFileSync(join(deck.home, "inputs.json"), "{");
  await deck.start();
  await until(async () => /inputs\.json is damaged/.test((await deck.call("hydra_state")).damaged));
  assert.ok(readdirSync(deck.home).some((name) => name.startsWith("inputs.json.damaged-")));
});

test("a MIDI clock, once followed, and taps set bpm", async (t) => {
  const { deck, send, bpm } = await start(t);
  const clock = () => send("f8".repeat(30), { gap_ms: 2500 / 128 });
  await clock();
  assert.equal(await bpm(), 30);
  await accepted(deck.call("hydra_midi", { clock: true }));
  assert.deepEqual([(await clock()).clock_bpm, await bpm()], [128, 128]);
  await until(async () =>
    (await deck.call("hydra_document")).settings.some(({ code }) => code === "bpm = 128"),
  );

  await accepted(deck.call("hydra_tap", { learn: true }));
  await send("99 24 7f 24 00 ".repeat(4), { gap_ms: 300 });
  assert.ok(Math.abs((await bpm()) - 100) < 15, `${await bpm()}`);
  const tapped = await accepted(deck.call("hydra_tap"));
  assert.deepEqual([tapped.controller, tapped.bpm], ["note 36, channel 10", await bpm()]);
  assert.equal((await deck.call("hydra_transport", { bpm: 60 })).bpm, 60);
});

test("OSC is off until asked for, then moves knobs and reaches sketches", async (t) => {
  const { deck, bpm } = await start(t);
  const osc = (args = {}) => accepted(deck.call("hydra_osc", args));
  assert.equal((await osc()).listening, undefined);
  const { listening } = await osc({ port: 0 });
  const send = oscSender(t, listening);
  await write(
    deck,
    "a",
    `let word = ""; oscIn.on("/say", (text) => { word += text })
    solid(() => knob("k", 0, { max: 10 }) / 10, oscIn("/xy", 1, 0.2), () => +(word == "ab")).out()`,
  );
  await deck.call("hydra_knob");
  await turns(deck, "003300");
  send(oscMessage("/knob/k", 0.4));
  send(
    oscBundle(
      oscMessage("/say", "a"),
      oscBundle(oscMessage("/xy", 0.1, 1), oscMessage("/say", "b")),
    ),
  );
  await turns(deck, "66ffff");
  assert.deepEqual((await osc()).recent["/xy"], [0.1, 1]);

  let deep = oscMessage("/xy", 0, 0);
  for (let depth = 0; depth < 2000; depth++) deep = oscBundle(deep);
  for (const bad of [Buffer.from("hello"), oscMessage("/xy", 0, 0).subarray(0, 13), deep])
    send(bad);
  for (const message of [oscMessage("/knob/k", NaN), oscMessage("/knob/k/value", 8)]) send(message);
  send(oscMessage("/bpm", 140));
  await turns(deck, "ccffff");
  await until(async () => (await bpm()) === 140);
  assert.equal((await osc()).unreadable, 3);

  await deck.call("hydra_knob", { name: "k", learn: true });
  send(oscMessage("/1/fader3", 1));
  await turns(deck, "ffffff");
  const other = await Deck.start(t);
  await refused("not_live", other.call("hydra_osc", { port: Number(listening.split(":")[1]) }));
  await deck.stop();
  await deck.start();
  assert.equal((await osc({ enable: true })).listening, listening);
  assert.equal((await osc({ enable: false })).listening, undefined);
});
