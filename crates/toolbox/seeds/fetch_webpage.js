/* global fetch, parseHtml */

export const description = "Fetches a web page, and returns its title and its readable text.";

export const schema = {
  type: "object",
  properties: {
    url: { type: "string" },
    max_chars: { type: "integer", minimum: 1, maximum: 90000, default: 8000 },
  },
  required: ["url"],
};

export const grants = { hosts: ["*"] };

export async function run({ url, max_chars }) {
  const response = await fetch(url.includes("://") ? url : `https://${url}`);
  let text = await response.text();
  let title;
  if (response.headers.get("content-type")?.includes("html")) {
    // Without a break, the words of neighbouring blocks would run together.
    const page = parseHtml(text.replace(/<(p|div|br|li|tr|td|h\d)\b/gi, "\n$&"));
    for (const hidden of page.querySelectorAll("script, style, noscript, template"))
      hidden.remove();
    title = page.title;
    const lines = (page.body?.textContent ?? "").split("\n").map((line) => line.trim());
    text = lines.filter(Boolean).join("\n");
  }
  const { status } = response;
  const truncated = text.length > max_chars;
  return { url: response.url, status, title, text: text.slice(0, max_chars), truncated };
}
