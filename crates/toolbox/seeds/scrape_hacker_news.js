/* global fetch, parseHtml, URL */

export const description = "The top stories on Hacker News, each with its points and address.";

export const schema = {
  type: "object",
  properties: { count: { type: "integer", minimum: 1, maximum: 30, default: 10 } },
};

export const grants = { hosts: ["news.ycombinator.com"] };

export async function run({ count }) {
  const response = await fetch("https://news.ycombinator.com/");
  if (!response.ok) return { found: false, status: response.status };
  const rows = parseHtml(await response.text()).querySelectorAll("tr.athing");
  return rows.slice(0, count).map((row) => {
    const link = row.querySelector(".titleline > a");
    // A job advert has no points.
    const score = row.nextElementSibling?.querySelector(".score");
    return {
      title: link.textContent,
      url: new URL(link.getAttribute("href"), response.url).href,
      points: score ? parseInt(score.textContent) : null,
    };
  });
}
