// Pictures that a tool reads, draws and returns.

import { type Pixels, bytesOf, host } from "./host.ts";

const MAX_SIDE = 1999;

export class Picture implements Pixels {
  constructor(
    readonly width: number,
    readonly height: number,
    readonly data: Uint8Array = new Uint8Array(width * height * 4),
  ) {}

  /** A PNG, JPEG, GIF, WebP or BMP file, scaled down to `maxSide`. */
  static decode(file: unknown, maxSide = MAX_SIDE): Picture {
    const { width, height, data } = host.decodePicture(bytesOf(file), maxSide);
    return new Picture(width, height, data);
  }

  /** `colour` is red, green, blue and perhaps alpha, each from 0 to 255. */
  fill(colour: number[], x = 0, y = 0, width = this.width, height = this.height): this {
    const pixel = Uint8ClampedArray.from([...colour, 255].slice(0, 4));
    const [left, right] = span(x, width, this.width);
    const [top, bottom] = span(y, height, this.height);
    const row = new Uint8Array((right - left) * 4).map((_, index) => pixel[index % 4] ?? 0);
    for (let line = top; line < bottom; line++) this.data.set(row, (line * this.width + left) * 4);
    return this;
  }

  /** Copies `other` in, with its top left corner at `x`, `y`. */
  draw(other: Pixels, x = 0, y = 0): this {
    [x, y] = [Math.round(x), Math.round(y)];
    const [left, right] = span(x, other.width, this.width);
    const [top, bottom] = span(y, other.height, this.height);
    for (let line = top; line < bottom; line++) {
      const start = ((line - y) * other.width + left - x) * 4;
      const row = other.data.subarray(start, start + (right - left) * 4);
      this.data.set(row, (line * this.width + left) * 4);
    }
    return this;
  }
}

function span(start: number, length: number, limit: number): [number, number] {
  const within = (value: number): number => Math.min(Math.max(Math.round(value), 0), limit);
  return [within(start), within(start + Math.max(length, 0))];
}
