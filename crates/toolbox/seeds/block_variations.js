/* global deck, Picture */

export const description =
  "Previews variations of a block, each with its numbers nudged, on one sheet read row by row. " +
  "Changes nothing: play the one that you like with hydra_crossfade.";

export const schema = {
  type: "object",
  properties: {
    block: { type: "string" },
    count: { type: "integer", minimum: 1, maximum: 9, default: 4 },
    amount: { type: "number", minimum: 0, maximum: 1, default: 0.5 },
  },
  required: ["block"],
};

export const grants = { tools: ["hydra_document", "hydra_preview"] };

/** Strings and comments, which stay as they are, or a number that is a call's argument. */
const TOKENS = /(["'`])(?:\\.|(?!\1)[^])*\1|\/\/.*|(?<=[(,]\s*-?)(\d*\.?\d+)(?=\s*[,)])/g;

function nudged(code, amount) {
  return code.replace(TOKENS, (token, _quote, number) => {
    if (!number) return token;
    const value = number * 3 ** (amount * (2 * Math.random() - 1));
    return String(number > 2 && Number.isInteger(+number) ? Math.round(value) : +value.toFixed(3));
  });
}

export async function run({ block, count, amount }) {
  const { blocks } = await deck.call("hydra_document");
  const original = blocks.find(({ name }) => name === block);
  if (!original) return { found: false, blocks: blocks.map(({ name }) => name) };

  const columns = Math.ceil(Math.sqrt(count));
  const variations = [];
  let sheet;
  for (let index = 0; index < count; index++) {
    const code = nudged(original.code, amount);
    const { pictures } = await deck.call("hydra_preview", { name: block, code, max_width: 320 });
    const { width, height } = pictures[0];
    sheet ??= new Picture(width * columns, height * Math.ceil(count / columns)).fill([0, 0, 0]);
    sheet.draw(pictures[0], (index % columns) * width, Math.floor(index / columns) * height);
    variations.push(code);
  }
  return { variations, sheet };
}
