// Sketches made from the engine's own table of transforms.

import type { Sketch } from "./gallery.ts";

export interface Transform {
  name: string;
  type: string;
  inputs: { name: string; type: string; default?: number }[];
}

/** `sum` does not compile in hydra-synth 1.4.0. */
const usable = (transforms: Transform[]): Transform[] =>
  transforms.filter(({ name }) => name !== "sum");

const BASE = "osc(9, 0.2, 1.1).rotate(0.4).mult(gradient(0.5), 0.6)";
const TEXTURE = "noise(3, 0.3).color(1, 0.6, 0.3)";

function call(transform: Transform, texture: string, number: (usual: number) => string): string {
  const values = transform.inputs.map((input) => {
    if (input.type === "sampler2D") return "o1";
    return input.type === "float" ? number(input.default ?? 0) : texture;
  });
  return `${transform.name}(${values.join(", ")})`;
}

/** Each transform with its defaults, and with other numbers. */
export function everyTransform(transforms: Transform[]): Sketch[] {
  return usable(transforms).map((transform) => {
    const chain = (number: (usual: number) => string): string => {
      const step = call(transform, TEXTURE, number);
      return transform.type === "src" ? `${step}.add(shape(), 0.2)` : `${BASE}.${step}`;
    };
    const code = `${BASE}.out(o1)
      ${chain(String)}.out(o0)
      ${chain((usual) => String(usual * 0.75 + 0.25))}.out(o2)
      ${chain((usual) => `() => ${usual} + 0.3 + time`)}.out(o3)
      render()`;
    return { name: transform.name, code };
  });
}

export function randomNumbers(seed: number): () => number {
  let state = (seed * 2654435761) % 2147483646 || 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

/** A piece of one to four chains that read each other, with numbers, sequences and functions. */
export function randomSketch(transforms: Transform[], seed: number): Sketch {
  const random = randomNumbers(seed);
  const pick = <Item>(items: Item[]): Item => items[Math.floor(random() * items.length)];
  const sources = usable(transforms).filter(({ type, name }) => type === "src" && name !== "prev");
  const steps = usable(transforms).filter(({ type }) => type !== "src");
  const outputs = ["o0", "o1", "o2", "o3"].slice(0, 1 + (seed % 4));

  const number = (usual: number): string => {
    const value = (): string => (usual * (0.5 + random()) + 0.05 + random() * 0.3).toFixed(3);
    const easing = pick(["", ".smooth()", ".ease('easeInOutCubic')", ".offset(0.5)"]);
    const moving = [`[${value()}, ${value()}].fast(9)${easing}`, `() => ${value()} + time`];
    return pick([value(), value(), value(), ...moving]);
  };
  const chain = (length: number, depth: number): string => {
    const texture = (): string =>
      depth > 1 || random() < 0.4 ? pick(outputs) : chain(2, depth + 1);
    const parts = [pick(sources), ...Array.from({ length }, () => pick(steps))];
    return parts.map((part) => call(part, texture(), number)).join(".");
  };
  const chains = outputs.map(
    (output) => `${chain(1 + Math.floor(random() * 6), 0)}.diff(${BASE}).out(${output})`,
  );
  return {
    name: `seed ${seed}`,
    code: [...chains, `render(${pick([...outputs, ""])})`].join("\n"),
  };
}
