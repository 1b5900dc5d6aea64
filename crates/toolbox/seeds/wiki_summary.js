/* global fetch */

export const description = "The opening of a Wikipedia article, with its address.";

export const schema = {
  type: "object",
  properties: {
    topic: { type: "string", description: "The article's title." },
    language: { type: "string", default: "en" },
  },
  required: ["topic"],
};

export const grants = { hosts: ["*.wikipedia.org"] };

export async function run({ topic, language }) {
  const title = encodeURIComponent(topic.trim().replaceAll(" ", "_"));
  const site = `https://${encodeURIComponent(language)}.wikipedia.org`;
  const response = await fetch(`${site}/api/rest_v1/page/summary/${title}`);
  if (!response.ok) return { found: false, status: response.status };
  const page = await response.json();
  return { title: page.title, summary: page.extract, url: page.content_urls?.desktop?.page };
}
