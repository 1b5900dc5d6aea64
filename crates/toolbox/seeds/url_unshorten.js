/* global fetch, URL */

export const description = "Follows a short link's redirects, and says where it leads.";

export const schema = {
  type: "object",
  properties: { url: { type: "string" } },
  required: ["url"],
};

export const grants = { hosts: ["*"] };

const MAX_HOPS = 20;

export async function run({ url }) {
  const hops = [url.includes("://") ? url : `https://${url}`];
  for (;;) {
    const here = hops.at(-1);
    let response = await fetch(here, { method: "HEAD", redirect: "manual" });
    // Some servers refuse HEAD.
    if (response.status >= 400) response = await fetch(here, { redirect: "manual" });
    const next = response.status >= 300 && response.headers.get("location");
    if (!next || hops.length > MAX_HOPS) return { url: here, status: response.status, hops };
    hops.push(new URL(next, here).href);
  }
}
