// The apps in tests/scene-apps, served on loopback and opened in Chromium beside a deck.

import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { build } from "esbuild";
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { TestContext } from "node:test";
import type { Browser, Page } from "playwright-core";
import { PNG } from "pngjs";
import { launchChromium } from "./browser.ts";
import { type Answer, callTool, Deck, ROOT, until } from "./deck.ts";

const OHZI_THREE = "./node_modules/ohzi-core/node_modules/three";
const APPS: Record<string, { entry: string; alias?: Record<string, string> }> = {
  current: { entry: "webgl" },
  r128: { entry: "webgl", alias: { three: "three128" } },
  webgpu: { entry: "webgpu" },
  ohzi: {
    entry: "ohzi",
    alias: {
      // From source, since the build leaves the camera controller out.
      "ohzi-core": "./node_modules/ohzi-core/src/index.ts",
      "ohzi-core/src": "./node_modules/ohzi-core/src",
      three: `${OHZI_THREE}/build/three.module.js`,
      "three/webgpu": `${OHZI_THREE}/build/three.webgpu.js`,
      "three/tsl": `${OHZI_THREE}/build/three.tsl.js`,
      "three/examples": `${OHZI_THREE}/examples`,
      "three/src": `${OHZI_THREE}/src`,
    },
  },
};
/** Chromium's own software driver has WebGL 2 and WebGPU, which it does not offer on every Mesa. */
const SWIFTSHADER = [
  "--use-angle=swiftshader",
  "--enable-unsafe-swiftshader",
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-webgpu-adapter=swiftshader",
];

type Cleanup = Pick<TestContext, "after">;

const bundles = new Map<string, Promise<string>>();

function bundle(app: string): Promise<string> {
  const make = async (): Promise<string> => {
    const { outputFiles } = await build({
      absWorkingDir: ROOT,
      entryPoints: [join(ROOT, "tests/scene-apps", `${APPS[app].entry}.ts`)],
      alias: APPS[app].alias,
      loader: { ".frag": "text", ".vert": "text", ".glsl": "text" },
      tsconfigRaw: { compilerOptions: { useDefineForClassFields: false } },
      bundle: true,
      format: "esm",
      write: false,
      logLevel: "error",
    });
    return outputFiles[0].text;
  };
  if (!bundles.has(app)) bundles.set(app, make());
  return bundles.get(app)!;
}

export async function listening(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** A deck, an MCP client, a browser and the apps' server. */
export class Studio {
  readonly deck = new Deck(undefined, { OHZI_MCP_PORT: "0" });
  browser!: Browser;
  client!: Client;
  private port = 0;
  private readonly server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url!, "http://127.0.0.1");
    const [, app, file] = pathname.split("/");
    if (file === "app.js")
      return response.setHeader("Content-Type", "text/javascript").end(await bundle(app));
    const script = searchParams.has("bridge")
      ? ""
      : `<script src="${this.deck.url}/scene.js"></script>`;
    const body = searchParams.has("framed")
      ? `<p>A page around a frame</p><iframe src="${this.url(`${app}/`, "localhost")}" width=400 height=300></iframe>`
      : `<script type="module" src="app.js"></script>`;
    response.setHeader("Content-Type", "text/html");
    return response.end(
      `<!doctype html><title>${app}</title>${script}<body style="margin:0">${body}`,
    );
  });

  static async start(): Promise<Studio> {
    const studio = new Studio();
    studio.port = await listening(studio.server);
    await studio.deck.start();
    studio.client = await studio.deck.mcp(["--toolsets", "scene,show"]);
    studio.browser = await launchChromium({}, SWIFTSHADER);
    return studio;
  }

  async dispose(): Promise<void> {
    await this.browser.close();
    await this.deck.dispose();
    this.server.close().closeAllConnections();
  }

  url(path: string, host = "127.0.0.1"): string {
    return `http://${host}:${this.port}/${path}`;
  }

  ask(tool: string, args: object = {}): Promise<Answer> {
    return callTool(this.client, tool, args);
  }

  /** Calls a tool that must succeed. */
  async call(tool: string, args: object = {}): Promise<Answer> {
    const answer = await this.ask(tool, args);
    assert.ok(answer.ok, `${tool}: ${JSON.stringify(answer)}`);
    return answer;
  }

  /** Calls a tool that must refuse with `error`. */
  async refused(error: string, tool: string, args: object = {}): Promise<Answer> {
    const answer = await this.ask(tool, args);
    assert.equal(answer.error, error, `${tool}: ${answer.say}`);
    return answer;
  }

  async look(args: object = {}): Promise<Picture> {
    return pictureOf(await this.call("capture_viewport", args));
  }

  /** Does something that loads an app, and returns the new page's number once it has drawn. */
  async arrival(load: () => Promise<unknown>): Promise<number> {
    const known = this.newest;
    await load();
    await until(async () => {
      const { pages, page, app } = await this.call("ohzi_status");
      this.newest = pages.at(-1)?.page ?? known;
      return this.newest > known && (page !== this.newest || app.has_camera);
    });
    return this.newest;
  }

  private newest = 0;

  /** `path` is an app and its flags, such as `r128/?post`. */
  async open(path: string, test?: Cleanup): Promise<Page> {
    const page = await this.browser.newPage({ viewport: { width: 480, height: 400 } });
    test?.after(() => page.close());
    await this.arrival(() => page.goto(this.url(path)));
    return page;
  }

  /** Playwright keeps its own pages visible, so this one is opened beside it. */
  async openHideable(path: string, test: Cleanup) {
    const session = await this.browser.newBrowserCDPSession();
    const front = await session.send("Target.createTarget", { url: "about:blank" });
    let tab = front;
    const url = this.url(path);
    await this.arrival(async () => (tab = await session.send("Target.createTarget", { url })));
    for (const target of [tab, front]) test.after(() => session.send("Target.closeTarget", target));
    const raise = (target: typeof front) => session.send("Target.activateTarget", target);
    return { hide: () => raise(front), show: () => raise(tab) };
  }
}

/** A colour's channels as 0 or 1, such as `100` for red. */
export type Hue = `${0 | 1}${0 | 1}${0 | 1}`;

export class Picture {
  readonly png: PNG;

  constructor(bytes: Buffer) {
    this.png = PNG.sync.read(bytes);
  }

  at(x: number, y: number): number[] {
    const start = (Math.round(y) * this.png.width + Math.round(x)) * 4;
    return [...this.png.data.subarray(start, start + 3)];
  }

  /** How many pixels have that hue, and their centre. */
  find(hue: Hue): { count: number; x: number; y: number } {
    const { data, width } = this.png;
    const sum = { count: 0, x: 0, y: 0 };
    const fits = (value: number, channel: number) =>
      hue[channel] === "1" ? value > 150 : value < 90;
    for (let pixel = 0; pixel < data.length / 4; pixel++) {
      if (![0, 1, 2].every((channel) => fits(data[pixel * 4 + channel], channel))) continue;
      sum.count++;
      sum.x += (pixel % width) + 0.5;
      sum.y += Math.floor(pixel / width) + 0.5;
    }
    return { count: sum.count, x: sum.x / sum.count, y: sum.y / sum.count };
  }

  /** The mean difference of a channel, of 255. */
  distanceTo({ png }: Picture): number {
    assert.equal(png.data.length, this.png.data.length);
    const sum = png.data.reduce(
      (total, value, at) => total + Math.abs(value - this.png.data[at]),
      0,
    );
    return sum / png.data.length;
  }
}

export function pictureOf(answer: Answer): Picture {
  assert.equal(answer.pictures.length, 1, answer.capture_error);
  return new Picture(answer.pictures[0]);
}

export function near(
  actual: number | number[],
  expected: number | number[],
  tolerance = 0.01,
): void {
  const [got, wanted] = [[actual].flat(), [expected].flat()];
  const isNear = wanted.every((value, at) => Math.abs(got[at] - value) <= tolerance);
  assert.ok(isNear, `${got} is not within ${tolerance} of ${wanted}`);
}
