// The engine draws what stock hydra-synth draws in Chromium on the same driver.

import assert from "node:assert/strict";
import { after, before, test, type TestContext } from "node:test";
import { PNG } from "pngjs";
import { everyTransform, randomSketch } from "./support/chains.ts";
import { gallery, NO_OUTSIDE_SKETCHES, type Sketch } from "./support/gallery.ts";
import { Parity, TOLERANCE } from "./support/parity.ts";

const RANDOM_SKETCHES = Number(process.env.PARITY_SEEDS ?? 60);

function translucentPicture(): Buffer {
  const png = new PNG({ width: 37, height: 21 });
  png.data = Buffer.from(png.data.map((_, at) => (at * ((at % 4) + 1) * 0.07) % 256));
  return PNG.sync.write(png);
}

let parity: Parity;
before(async () => {
  parity = await Parity.start({
    "picture.png": translucentPicture(),
    "rings.js": `setFunction({ name: "rings", type: "src", inputs: [],
      glsl: "return vec4(vec3(sin(length(_st - 0.5) * 40.0)), 1.0);" })`,
  });
});
after(() => parity?.close());

async function compareAll(t: TestContext, sketches: Sketch[]): Promise<void> {
  const failures: string[] = [];
  let [worst, flat] = [0, 0];
  for (const sketch of sketches) {
    try {
      const { error, detail } = await parity.compare(sketch);
      worst = Math.max(worst, error);
      if (detail < TOLERANCE) flat++;
      if (error > TOLERANCE) failures.push(`${sketch.name}: mean error ${error.toFixed(2)}`);
    } catch (error) {
      failures.push(`${sketch.name}: ${error}`);
    }
  }
  t.diagnostic(`${sketches.length} sketches, ${flat} flat, worst mean error ${worst.toFixed(3)}`);
  assert.deepEqual(failures, [], "the pictures are in target/parity");
  assert.ok(flat <= sketches.length / 10, "flat pictures would agree whatever the engine did");
}

const named = (sketches: Record<string, string>): Sketch[] =>
  Object.entries(sketches).map(([name, code]) => ({ name, code }));

test("the comparison notices a difference", async () => {
  const code = "osc(typeof Image === 'undefined' ? 10 : 10.5).out()";
  assert.ok((await parity.compare({ name: "meant to differ", code })).error > TOLERANCE);
});

test("the gallery", { skip: gallery().length === 0 && NO_OUTSIDE_SKETCHES }, (t) =>
  compareAll(t, gallery()),
);

test("every transform", (t) => {
  assert.ok(parity.transforms.length >= 50);
  return compareAll(t, everyTransform(parity.transforms));
});

test("seeded random pieces", (t) => {
  const seeds = Array.from({ length: RANDOM_SKETCHES }, (_, index) => index + 1);
  return compareAll(
    t,
    seeds.map((seed) => randomSketch(parity.transforms, seed)),
  );
});

test("the rest of the language", (t) =>
  compareAll(
    t,
    named({
      "four-up view": `gradient().out(o0); osc(7).rotate(1).out(o1); shape(3).out(o2)
        voronoi().color(1, 0, 1).out(o3); render()`,
      "another output": "osc().out(o0); gradient().out(o2); render(o2)",
      feedback: "src(o0).scale(1.1).rotate(0.1).layer(shape(3, 0.2).luma()).out()",
      "late reads": `osc(5, 3).out(o1); src(o1).diff(o2).out(o0); src(o1).rotate(1).out(o2)`,
      "hidden feedback": "src(o3).scrollX(0.1).add(shape(4, 0.1)).out(o3); src(o3).invert().out()",
      "speed and bpm": "speed = 2.5; bpm = 170; osc([5, 20, 40], 1).out()",
      "fps skips frames": "fps = 4; src(o0).scrollY(0.1).add(shape(3, 0.1)).out()",
      update: "let n = 0; update = (dt) => (n += dt / 100); osc(() => 3 + n).out()",
      afterUpdate: "let n = 0; afterUpdate = () => n++; shape(() => 3 + n).out()",
      sequences: `osc([3, 30, 9].fast(7).smooth(0.5), 0, [0, 5].fit(1, 2).ease("sin"))
        .rotate([1, 2].offset(0.4).fast(5).ease((x) => x * x)).out()`,
      "argument props": "osc(({ time, bpm }) => time * bpm).out()",
      "mouse and audio": "osc(() => 8 + mouse.x + a.fft[0] + a.vol).rotate(a1(2, 0.5)).out()",
      "a chain mutates": "const b = gradient(); b.invert(); b.out()",
      "unclamped colours": "gradient().brightness(2).brightness(-2.2).sub(shape()).out()",
      "text as GLSL": "osc('10.0 + 20.0 * st.y').out()",
      "top-level await": "const n = await Promise.resolve(5); shape(n).out()",
      hush: "osc().out(o1); render(o1); hush(); shape().out()",
      loadScript: "await loadScript('rings.js'); rings().color(1, 0.5, 0).out()",
      initImage: `s0.initImage('picture.png'); src(s0).rotate(0.2).out()
        if (typeof Image !== 'undefined') await new Promise((done) => setTimeout(done, 500))`,
      "an empty source": "gradient().add(s2).layer(s1).out()",
      "custom functions": `
        setFunction({ name: "swirl", type: "coord", inputs: [{ name: "k", type: "float", default: 2 }],
          glsl: "vec2 p = _st - 0.5; float t = k * length(p); return mat2(cos(t), -sin(t), sin(t), cos(t)) * p + 0.5;" })
        setFunction({ name: "blur", type: "src", inputs: [{ name: "tex", type: "sampler2D" }],
          glsl: "vec4 sample = vec4(0); for (int i = 0; i < 8; i++) sample += texture2D(tex, _st + float(i) * 0.004); return sample / 8.0;" })
        setFunction({ name: "tint", type: "color", inputs: [{ name: "by", type: "vec3" }],
          glsl: "return vec4(mod(_c0.rgb * by, -0.7) + 0.7, _c0.a);" })
        osc(30).swirl(5).out(o1); blur(o1).tint("vec3(1.0, 0.5, 2.0)").out()`,
      discard: `setFunction({ name: "cut", type: "color", inputs: [],
          glsl: "if (_c0.r < 0.9) discard; return _c0;" })
        osc(10, 1, 1).cut().out()`,
    }),
  ));
