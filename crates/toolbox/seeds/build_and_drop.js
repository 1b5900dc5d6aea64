/* global deck */

export const description =
  "Builds the picture up over some bars, from the next bar line, then drops: back to the clean " +
  "picture, or to a new chain. It answers at once. It plays as a block of its own on a spare " +
  "output, which hydra_drop takes away.";

const OUTPUTS = ["o0", "o1", "o2", "o3"];

export const schema = {
  type: "object",
  properties: {
    bars: { type: "integer", minimum: 1, maximum: 256, default: 16 },
    source: { type: "string", enum: OUTPUTS, description: "Left out, the one on screen." },
    drop: { type: "string", description: "A chain with no .out(), such as voronoi(8).kaleid(4)." },
    block: { type: "string", default: "build" },
  },
};

export const grants = { tools: ["hydra_state", "hydra_document", "hydra_block"] };

/** The output on screen or, if that is an earlier build's, the one under it. */
async function shown(showing, block) {
  const { blocks } = await deck.call("hydra_document");
  const earlier = blocks.find(({ name }) => name === block)?.code ?? "";
  const under = earlier.includes(`.out(${showing})`) && /src\((o\d)\)/.exec(earlier)?.[1];
  return under || (OUTPUTS.includes(showing) ? showing : "o0");
}

export async function run({ bars, source, drop, block }) {
  const { time, bpm, speed, showing, blocks } = await deck.call("hydra_state");
  if (!(bpm > 0 && speed > 0)) return "The clock is not running forwards, so nothing was built.";
  source ??= await shown(showing, block);
  const taken = blocks.filter(({ name }) => name !== block).flatMap(({ outputs }) => outputs);
  const output = ["o3", "o2", "o1"].find((it) => it !== source && !taken.includes(it));
  if (!output) return "Every output is in use, so nothing was built.";

  // The timing is in the block, since a build can outlast a tool's run.
  const bar = 240 / bpm;
  const start = Math.ceil(time / bar) * bar;
  const end = start + bars * bar;
  const after = drop ? `\n  .blend(${drop.replace(/\.out\(\w*\);?\s*$/, "")}, dropped)` : "";
  const code = `const dropped = () => (time >= ${end} ? 1 : 0)
const rise = () => (Math.max(0, time - ${start}) / ${end - start}) ** 2 * (1 - dropped())
src(${source})
  .modulate(noise(4, 0.5), () => 0.1 * rise())
  .scale(() => 1 + 0.8 * rise())
  .saturate(() => 1 - 0.7 * rise())
  .brightness(() => 0.3 * rise())${after}
  .out(${output})
render(${output})`;
  await deck.call("hydra_block", { name: block, code });
  return { block, output, starts_in: (start - time) / speed, drops_in: (end - time) / speed };
}
