// Gets a frame off the app's canvas, as it looks on the page.

const OPAQUE = 255;

function newPen(width: number, height: number): CanvasRenderingContext2D {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return canvas.getContext("2d", { willReadFrequently: true, alpha: false })!;
}

/** A canvas filled with the colour that shows through the app's. */
export function backdrop(app: HTMLElement, width: number, height: number) {
  const pen = newPen(width, height);
  const colours: string[] = [];
  for (let it: HTMLElement | null = app; it; it = it.parentElement)
    colours.unshift(getComputedStyle(it).backgroundColor);
  for (const colour of ["white", ...colours]) {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, width, height);
  }
  return pen;
}

/** The frame, if it is WebGL 2's and needs no compositing. That is much faster than `drawImage`. */
function readDirectly(canvas: HTMLCanvasElement): ImageData | undefined {
  const gl = canvas.getContext("webgl2");
  const { width, height } = canvas;
  if (gl?.drawingBufferWidth !== width || gl.drawingBufferHeight !== height) return undefined;
  const isRedirected = [gl.READ_FRAMEBUFFER_BINDING, gl.PIXEL_PACK_BUFFER_BINDING].some((binding) =>
    gl.getParameter(binding),
  );
  if (isRedirected || gl.drawingBufferColorSpace !== "srgb") return undefined;
  const image = new ImageData(width, height);
  const { data } = image;
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, data);
  for (let alpha = 3; alpha < data.length; alpha += 4) if (data[alpha] !== OPAQUE) return undefined;
  const spare = new Uint8ClampedArray(width * 4);
  for (let top = 0, bottom = data.length - spare.length; top < bottom;) {
    spare.set(data.subarray(top, top + spare.length));
    data.copyWithin(top, bottom, bottom + spare.length);
    data.set(spare, bottom);
    top += spare.length;
    bottom -= spare.length;
  }
  return image;
}

/** Copies the frame that was just drawn to `x`, `y`, scaled to `width` by `height`. */
export function copyFrame(
  canvas: HTMLCanvasElement,
  pen: CanvasRenderingContext2D,
  [x, y, width, height]: [number, number, number, number],
): void {
  const image = readDirectly(canvas);
  if (image?.width === width && image.height === height) return pen.putImageData(image, x, y);
  const copy = image && newPen(image.width, image.height);
  if (image) copy?.putImageData(image, 0, 0);
  pen.imageSmoothingQuality = "medium";
  pen.drawImage(copy?.canvas ?? canvas, x, y, width, height);
}
