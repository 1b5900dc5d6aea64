/* global deck, Picture */

export const description =
  "Takes a palette from a picture, or from what is on screen. Returns the colours, commonest " +
  "first, as hex and as Hydra's color(), with a strip that shows them.";

export const schema = {
  type: "object",
  properties: {
    picture: {
      type: "string",
      description: "An image's URL, or its name in the media folder. Left out, the screen.",
    },
    colors: { type: "integer", minimum: 1, maximum: 12, default: 5 },
  },
};

export const grants = { tools: ["hydra_look", "hydra_preview"] };

const distance = (a, b) => (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2;
const mean = (pixels) =>
  [0, 1, 2].map((at) => Math.round(pixels.reduce((sum, it) => sum + it[at], 0) / pixels.length));
const best = (items, score) => items.reduce((a, b) => (score(b) > score(a) ? b : a));

/** k-means, started from colours that are far apart. */
function clusters(pixels, count) {
  let centres = [pixels[0]];
  const gap = (pixel) => Math.min(...centres.map((centre) => distance(centre, pixel)));
  while (centres.length < count) centres.push(best(pixels, gap));
  let groups;
  for (let round = 0; round < 6; round++) {
    const members = Map.groupBy(pixels, (pixel) => best(centres, (it) => -distance(it, pixel)));
    groups = [...members.values()];
    centres = groups.map(mean);
  }
  return groups.sort((a, b) => b.length - a.length);
}

export async function run({ picture, colors }) {
  const code = `s0.initImage(${JSON.stringify(picture)}); src(s0).out()`;
  let seen;
  try {
    seen = picture
      ? await deck.call("hydra_preview", { code, alone: true, max_width: 64 })
      : await deck.call("hydra_look", { max_width: 64 });
  } catch (error) {
    // A picture that does not load is nothing to repair.
    if (error.code === "dry_run_failed") return { found: false, why: error.answer.say };
    throw error;
  }
  const { data } = seen.pictures[0];
  const pixels = Array.from({ length: data.length / 4 }, (_, at) => data.subarray(at * 4));

  const groups = clusters(pixels, colors);
  const strip = new Picture(groups.length * 64, 64);
  const palette = groups.map((group, index) => {
    const rgb = mean(group);
    strip.fill(rgb, index * 64, 0, 64, 64);
    return {
      hex: `#${rgb.map((it) => it.toString(16).padStart(2, "0")).join("")}`,
      hydra: `color(${rgb.map((it) => Number((it / 255).toFixed(2))).join(", ")})`,
      share: Number((group.length / pixels.length).toFixed(2)),
    };
  });
  return { palette, strip };
}
