// What the dry run says of each kind of fault.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { assertPlays, assertRefused, assertWarns, type Expected } from "./support/check.ts";
import { Deck } from "./support/deck.ts";
import { NO_OUTSIDE_SKETCHES, outsideList } from "./support/gallery.ts";
import { colour, RED, write } from "./support/hydra.ts";

let deck: Deck;
before(async () => {
  deck = await Deck.start();
  await write(deck, "playing", RED);
});
after(() => deck.dispose());

function each(name: string, verdict: typeof assertRefused, cases: [string, Expected][]) {
  test(name, async (t) => {
    for (const [code, expected] of cases)
      await t.test(code.slice(0, 70).replace(/\s+/g, " "), () => verdict(deck, code, expected));
    assert.equal(await colour(deck), "ff0000");
  });
}

const colourFunction = (glsl: string) =>
  `setFunction({ name: "mine", type: "color", inputs: [], glsl: \`${glsl}\` })\nosc().mine().out()`;

const faults = outsideList<{ code: string; verdict: string; names: string }>("faults.json");
test("the list of known faults", { skip: faults.length === 0 && NO_OUTSIDE_SKETCHES }, async () => {
  for (const { code, verdict, names } of faults) {
    const says = new RegExp(names);
    if (verdict === "plays") await assertPlays(deck, code);
    else await (verdict === "warns" ? assertWarns : assertRefused)(deck, code, { says });
  }
});

each("misspellings get the real name", assertRefused, [
  ["ocs(10).out()", { at: "1:1", nearest: "osc" }],
  ["osc(10)\n  .color(1, 0, 0)\n  .rotat(1)\n  .out()", { at: "3:4", nearest: "rotate" }],
  ["osc().modulaterotate(noise()).out()", { at: "1:7", nearest: "modulateRotate" }],
  ["osc().blend(noise().colour(1)).out()", { at: "1:21", nearest: "color" }],
  ["osc([1, 2].fsat(2)).out()", { at: "1:12", nearest: "fast" }],
  ["osc(() => Math.sine(time)).out()", { at: "1:16", nearest: "sin" }],
  ["osc(() => tme).out()", { at: "1:11", nearest: "time" }],
  ["s0.initImg('a.png')", { at: "1:4", nearest: "initImage" }],
  ["a.setBin(4)", { at: "1:3", nearest: "setBins" }],
  ["/* é🎛 */ osc().kalied().out()", { at: "1:16", nearest: "kaleid" }],
  ["\r\n\r\nosc()\r\n.kalied().out()", { at: "4:2", nearest: "kaleid" }],
  ["rotate(1).out()", { at: "1:1", says: /follows a source/ }],
  ["osc().noise().out()", { at: "1:7", says: /starts a chain/ }],
]);

each("syntax errors and exceptions", assertRefused, [
  ["osc(10,\n  1 1).out()", { kind: "syntax", at: "2:5" }],
  ["osc(“3”).out()", { kind: "syntax", says: /“ is not JavaScript/ }],
  ["osc(10, −1).out()", { kind: "syntax", says: /− is not JavaScript/ }],
  ["osc(10.out()", { kind: "syntax" }],
  ["osc().out()\n{", { kind: "syntax", at: "2:1", says: /the \{ at column 1 is never closed/ }],
  ["osc(4).blend(noise(3).out()", { kind: "syntax", at: "1:13", says: /the \( after blend/ }],
  ["osc(4\n  .out()\nsolid().out(o1)", { at: "1:4", says: /never closed/ }],
  ["osc().out()}", { at: "1:12", says: /closes nothing/ }],
  ["osc(knob('glow, 1)).out()", { at: "1:10", says: /the ' at column 10 is never closed/ }],
  ["osc(1 1).out()\nosc(", { at: "1:7" }],
  ["throw 'no'", { kind: "exception", says: /"no"/ }],
  ["osc().out().color(1)", { kind: "exception", says: /out.* ends a chain/ }],
  ["const f = () => f(); f()", { says: /calls itself/ }],
  ["await Promise.reject(new Error('late'))", { says: /late/ }],
  ["Promise.resolve().then(() => missing())", { at: "1:30" }],
  ["await new Promise(() => {})", { kind: "timeout", says: /nothing will resolve/ }],
  ["setTimeout(() => missing(), 600000)", { at: "1:18" }],
  ["setInterval(() => osc('x').out(), 1000)", { kind: "shader" }],
  ["afterUpdate = () => null.x", { kind: "exception" }],
  ["osc([1, 2].smooth().ease(() => missing)).out()", { at: "1:32" }],
]);

each("arguments that cannot work", assertRefused, [
  ["osc().blend(0.5).out()", { kind: "argument", at: "1:7", says: /blend needs a texture/ }],
  ["osc().add(noise).out()", { says: /needs its \(\)/ }],
  ["osc().mask(null).out()", { says: /mask/ }],
  ["src(osc()).out()", { says: /output first/ }],
  ["src('o0').out()", { says: /src needs a texture/ }],
  ["osc(o1).out()", { says: /takes a number, and got o1/ }],
  ["osc(undefined, 1).out()", { says: /frequency is undefined/ }],
  ["osc(1 / 0).out()", { says: /Infinity/ }],
  ["osc(1e39).out()", { says: /frequency/ }],
  ["osc(true).out()", { says: /frequency is true/ }],
  ["osc([]).out()", { says: /empty/ }],
  ["osc([1, () => 2]).out()", { says: /holds a function/ }],
  ["const b = osc(); b.add(b).out()", { says: /part of/ }],
  ["osc().out('o1')", { says: /without quotes/ }],
  ["osc().out(1)", { says: /takes an output/ }],
  ["render(osc())", { says: /render takes an output/ }],
  ["bpm = undefined", { says: /bpm/ }],
  ["speed = () => 2", { says: /update/ }],
  ["fps = 'fast'", { says: /fps/ }],
  ["time = NaN", { says: /time/ }],
  ["update = 5", { says: /update must be a function/ }],
  ["update = () => { speed = 0 / 0 }", { says: /speed/ }],
  ["setResolution(0, 100)", { says: /from 1 to 8192/ }],
  ["setResolution(640)", { says: /setResolution/ }],
  ["setFunction({ name: 'f', type: 'colour', glsl: '' })", { nearest: "color" }],
  ["let c = osc(); for (let i = 0; i < 3000; i++) c = c.rotate(); c.out()", { says: /1000/ }],
  ["let c = osc(); for (let i = 0; i < 17; i++) c = c.add(o1); c.out()", { says: /limit is 16/ }],
]);

each("GLSL is judged as WebGL judges it", assertRefused, [
  [colourFunction("float k = 1;\nreturn _c0;"), { kind: "shader", says: /mine .* line 1 / }],
  [colourFunction("float k = 1.;\n\nreturn _c0 * tim;"), { nearest: "time", says: /line 3 / }],
  [colourFunction("return _c0.rgb;"), { kind: "shader" }],
  [colourFunction("while (true) {} return _c0;"), { kind: "shader" }],
  [colourFunction("return mine(_c0);"), { says: /[Rr]ecursion/ }],
  [colourFunction("return texture(prevBuffer, uv);"), { kind: "shader" }],
  ["setFunction({ name: 'idle', type: 'src', inputs: [], glsl: 'return 1;' })", { says: /idle/ }],
]);

each("what needs a browser is named", assertRefused, [
  ["p1 = new P5()", { kind: "needs_browser", at: "1:10", says: /P5/ }],
  ["document.createElement('canvas')", { kind: "needs_browser", says: /document.createElement/ }],
  ["s0.initCanvas()", { kind: "needs_browser", says: /initCanvas/ }],
  ["await fetch('x')", { kind: "needs_browser", says: /fetch/ }],
  ["new window.Image()", { kind: "needs_browser", says: /Image/ }],
  ["await navigator.mediaDevices.getUserMedia()", { kind: "needs_browser", says: /mediaDevices/ }],
  [
    "await import('data:text/javascript,export * from \"three\"')",
    { kind: "needs_browser", says: /import/ },
  ],
  ["update = () => document.querySelector('p')", { kind: "needs_browser" }],
]);

const ENDLESS_GLSL =
  "float s = 0.; for (float x = 0.; x < 1.; x += 0.) { s += sin(s + time); } return _c0 * s;";
each("loops and runaway memory are stopped", assertRefused, [
  ["osc().out()\nfor (;;) try { for (;;); } catch {}", { kind: "timeout" }],
  ["osc(() => { for (;;); }).out()", { kind: "timeout" }],
  ["for (;;) await 0", { kind: "timeout" }],
  ["/(a+)+$/.test('a'.repeat(64) + 'b')", { kind: "timeout" }],
  ["const all = []; for (;;) all.push(new Uint8Array(1e7))", { kind: "memory" }],
  [
    "const all = []; for (;;) try { all.push('x'.repeat(1e7) + all.length, new Array(1e6).fill(0)) } catch {}",
    { kind: "memory" },
  ],
  ["for (;;) setInterval(() => {}, 1)", { kind: "memory", says: /timers/ }],
  [
    "const all = []; for (;;) all.push(o0.regl.texture({ shape: [2048, 2048], data: new Uint8Array(2 ** 24) }))",
    { kind: "memory" },
  ],
  [colourFunction(ENDLESS_GLSL), { kind: "timeout", says: /loop in mine/ }],
  [
    colourFunction(
      "float s = 0.; for (int i = 0; i < 9999; i++) for (int j = 0; j < 9999; j++) s += sin(s + _c0.r); return _c0 * s;",
    ),
    { kind: "timeout" },
  ],
]);

each("what is probably a mistake plays, with a warning", assertWarns, [
  ["osc(() => { time }).out()", { says: /returns undefined/ }],
  ["osc(() => 0 / 0).out()", { says: /NaN/ }],
  ["osc(() => a.fft[7]).out()", { says: /undefined/ }],
  ["osc().rotate().out\n", { at: "1:1", says: /never sent/ }],
  ["osc([1, 2].ease('easeInQuadd')).out()", { nearest: "easeInQuad" }],
  ["prev().add(shape()).out(o2)", { says: /src\(o2\)/ }],
]);

test("odd but sound code plays", async () => {
  for (const code of [
    "osc(1e21, 1e-9, -1e-7).out()",
    "osc(10, [1e-7, 2]).out()",
    "osc('5.').out()",
    "osc(1, 2, 3, 4, 5).out()",
    "with (Math) osc(PI).out()",
    "osc(010).out() // a comment at the very end",
    "shared = osc().kaleid(); shapes = [shape(3), shape(4)]",
    "fps = undefined; speed = '2'; time = -5; osc([1, 2]).out()",
    "await new Promise((done) => setTimeout(done, 500)); osc().out()",
    "osc().out(); for (;;) await new Promise((done) => setTimeout(done, 500))",
    "a.show(); a.setBins(8); a.setSmooth(0.5); a.onBeat = () => {}; osc(a7()).out()",
    "addEventListener('keydown', () => {}); osc(innerWidth / width).out()",
    colourFunction("float s = 0.; for (int i = 0; i < 64; i++) s += _c0.r; return vec4(s / 64.);"),
  ]) {
    await assertPlays(deck, code);
  }
});
