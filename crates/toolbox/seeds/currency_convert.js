/* global fetch */

export const description = "Converts an amount between currencies, at the day's rate.";

export const schema = {
  type: "object",
  properties: {
    amount: { type: "number" },
    from: { type: "string", description: "A code such as USD." },
    to: { type: "string", description: "A code such as EUR." },
  },
  required: ["amount", "from", "to"],
};

export const grants = { hosts: ["open.er-api.com"] };

export async function run({ amount, from, to }) {
  [from, to] = [from, to].map((code) => code.trim().toUpperCase());
  const response = await fetch(`https://open.er-api.com/v6/latest/${encodeURIComponent(from)}`);
  const table = response.ok ? await response.json() : {};
  const rate = table.rates?.[to];
  if (rate === undefined) return { found: false, from, to, status: response.status };
  const converted = Number((amount * rate).toPrecision(10));
  return { amount, from, to, rate, converted, updated: table.time_last_update_utc };
}
