// Every way by which an agent can call a tool, and arguments made up from a tool's schema.

import { type Answer, callTool, type Deck } from "./deck.ts";

export type Door = (tool: string, args: object) => Promise<Answer>;

export interface Schema {
  type?: string;
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  minItems?: number;
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
}

export async function doors(deck: Deck): Promise<Record<string, Door>> {
  const [stdio, http] = [
    await deck.mcp(["--toolsets", "all"]),
    await deck.mcpOverHttp("?toolsets=all"),
  ];
  return {
    rest: (tool, args) => deck.call(tool, args),
    stdio: (tool, args) => callTool(stdio, tool, args),
    http: (tool, args) => callTool(http, tool, args),
    cli: async (tool, args) => ({
      pictures: [],
      ...JSON.parse((await deck.cli(["call", tool, JSON.stringify(args)])).stdout),
    }),
    nested: (name, args) =>
      deck.call("run_tool", { name: "run_tool", arguments: { name, arguments: args } }),
  };
}

/** A toolbox tool that passes a call on, run by the operator to show that this lends it nothing. */
export async function toolboxDoor(deck: Deck): Promise<Door> {
  const code = `export const grants = { tools: ["*"] };
    export const schema = { type: "object", properties: { call: { type: "string" } } };
    export const run = ({ call }) => deck.call(...JSON.parse(call))
      .then(() => ({ ok: true }), ({ code }) => ({ ok: false, error: code }));`;
  await deck.call("create_tool", { name: "relay", description: "Passes a call on.", code });
  return async (name, args) => {
    // A tool calls others by name, and never through run_tool.
    if (name === "run_tool") return deck.call(name, args);
    const call = JSON.stringify([name, args]);
    return (await deck.call("relay", { call }, { operator: true })).result;
  };
}

/** Values that the schema accepts, one for each choice that it offers. */
function values(schema: Schema, name: string): unknown[] {
  if (schema.enum) return schema.enum;
  if (schema.type === "boolean") return [true, false];
  if (schema.type === "number" || schema.type === "integer")
    return [Math.min(schema.maximum ?? Infinity, Math.max(schema.minimum ?? 1, 1))];
  if (schema.type === "array")
    return [Array(schema.minItems || 1).fill(values(schema.items ?? {}, name)[0])];
  if (schema.type === "object") return [argumentSets(schema)[0]];
  return [name === "code" ? "solid(0, 1, 0).out()" : "base"];
}

/** The required arguments alone, and then with each value of each other argument. */
export function argumentSets({ properties = {}, required = [] }: Schema): object[] {
  const least: Record<string, unknown> = Object.fromEntries(
    required.map((name) => [name, values(properties[name], name)[0]]),
  );
  if (properties.response_format) least.response_format = "json";
  const shapesOnly = ["response_format", "detail"];
  const others = Object.entries(properties).filter(([name]) => !shapesOnly.includes(name));
  const more = others.flatMap(([name, schema]) =>
    values(schema, name).map((value) => ({ ...least, [name]: value })),
  );
  return [...new Map([least, ...more].map((it) => [JSON.stringify(it), it])).values()];
}
