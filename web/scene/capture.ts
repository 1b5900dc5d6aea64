// `capture_viewport`.

import { type Shown, shown } from "./app.ts";
import { Failure } from "./failure.ts";
import { paintHelpers } from "./helpers.ts";
import type { Deadline } from "./link.ts";
import { epoch } from "./natives.ts";
import { backdrop, copyFrame } from "./pixels.ts";
import type { Camera } from "./three.ts";

/** Up to here pixels travel raw: the deck encodes them faster, and off the app's thread. */
const MAX_RAW_PIXELS = 4_200_000;

interface Asked {
  mode?: "fast" | "hires";
  width?: number;
  height?: number;
  max_size?: number;
}

function addHelpers(pen: CanvasRenderingContext2D, stage: Shown): void {
  const { clientHeight, height } = stage.screen.canvas;
  paintHelpers(pen, stage, Math.max(pen.canvas.height / (clientHeight || height), 0.75));
}

function fast(maxSize: number): CanvasRenderingContext2D {
  const stage = shown();
  const { canvas } = stage.screen;
  const factor = Math.min((maxSize || Infinity) / Math.max(canvas.width, canvas.height), 1);
  const side = (length: number): number => Math.max(Math.round(length * factor), 1);
  const pen = backdrop(canvas, side(canvas.width), side(canvas.height));
  copyFrame(canvas, pen, [0, 0, pen.canvas.width, pen.canvas.height]);
  addHelpers(pen, stage);
  return pen;
}

/** Gives a camera the picture's proportions at the same height, until `restore`. */
function widen(camera: Camera, stretch: number) {
  const { view, aspect, left, right, projectionMatrix, projectionMatrixInverse } = camera;
  const [own, ownInverse] = [projectionMatrix.clone(), projectionMatrixInverse.clone()];
  camera.view = null;
  camera.updateProjectionMatrix();
  // What the app did to the projection, such as a lens shift or a keystone, goes for each tile too.
  const warp = projectionMatrixInverse.clone().multiply(own);
  const unwarp = ownInverse.clone().multiply(projectionMatrix);
  if (camera.isOrthographicCamera) {
    const extra = ((right - left) * (stretch - 1)) / 2;
    Object.assign(camera, { left: left - extra, right: right + extra });
  }
  return {
    aim(...tile: Parameters<Camera["setViewOffset"]>): void {
      camera.setViewOffset(...tile);
      projectionMatrix.multiply(warp);
      projectionMatrixInverse.premultiply(unwarp);
    },
    restore(): void {
      Object.assign(camera, camera.isOrthographicCamera ? { view, left, right } : { view, aspect });
      projectionMatrix.copy(own);
      projectionMatrixInverse.copy(ownInverse);
    },
  };
}

/** Tiles have the canvas's own size, so neither the renderer nor its effects are resized. */
function tiled(asked: Asked, deadline: number): CanvasRenderingContext2D {
  const stage = shown();
  const { screen } = stage;
  const { canvas, cameras } = screen;
  if (cameras.length === 0 || cameras.some((camera) => !camera.setViewOffset))
    throw new Failure("no_camera", "This app draws through no camera that can be tiled.");
  if (screen.accumulates)
    throw new Failure("capture_failed", "This app never clears its canvas, so tiles would stay.");
  const proportions = canvas.width / canvas.height;
  const { width = canvas.width, height = canvas.height } = asked;
  const pen = backdrop(canvas, width, height);
  const widened = cameras.map((camera) => widen(camera, width / height / proportions));
  const aim = (x: number, y: number, across: number, down: number): void =>
    widened.forEach((camera) => camera.aim(width, height, x, y, across, down));
  try {
    for (let y = 0; y < height; y += canvas.height)
      for (let x = 0; x < width; x += canvas.width) {
        if (epoch() > deadline)
          throw new Failure("capture_failed", `${width}×${height} takes too long to draw.`);
        aim(x, y, canvas.width, canvas.height);
        screen.redraw();
        copyFrame(canvas, pen, [x, y, canvas.width, canvas.height]);
      }
    aim(0, 0, width, height);
    addHelpers(pen, stage);
  } finally {
    widened.forEach((camera) => camera.restore());
    screen.redraw();
  }
  return pen;
}

async function encode(pen: CanvasRenderingContext2D) {
  const { width, height } = pen.canvas;
  if (width * height <= MAX_RAW_PIXELS)
    return { format: "rgba", attachment: pen.getImageData(0, 0, width, height).data };
  const png = await new Promise<Blob | null>((done) => pen.canvas.toBlob(done));
  if (!png) throw new Failure("capture_failed", `The browser cannot encode ${width}×${height}.`);
  return { format: "png", attachment: new Uint8Array(await png.arrayBuffer()) };
}

export async function captureViewport(asked: Asked, { deadline }: Deadline) {
  const { screen } = shown();
  const { mode = "fast", max_size = 1280 } = asked;
  const native = { width: screen.canvas.width, height: screen.canvas.height };
  if (screen.isContextLost) throw new Failure("capture_failed", "The WebGL context is lost.");
  if (!native.width || !native.height)
    throw new Failure("capture_failed", "The app's canvas has no size.");
  const pen =
    mode === "hires" ? tiled(asked, deadline) : await screen.onPicture(() => fast(max_size));
  const { width, height } = pen.canvas;
  const scaled_from = mode === "fast" && width < native.width ? native : undefined;
  return { mode, width, height, scaled_from, ...(await encode(pen)) };
}
