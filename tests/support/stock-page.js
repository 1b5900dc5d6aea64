// Runs in the page, beside an unmodified hydra-synth. `StockPage` in browser.ts describes it.
/* global window, document, Hydra, FileReader, OffscreenCanvas, performance */

(() => {
  const FRAME_MS = 1000 / 60;
  let hydra, gl, pixels, validator;

  function newHydra({ width, height }, options) {
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    document.body.append(canvas);
    return new Hydra({ canvas, precision: "highp", enableStreamCapture: false, ...options });
  }

  function readPixels() {
    const { width, height } = hydra.canvas;
    if (pixels?.length !== width * height * 4) pixels = new Uint8Array(width * height * 4);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels);
    return pixels;
  }

  function toBase64(blob) {
    return new Promise((resolve) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result.split(",")[1]);
      reader.readAsDataURL(blob);
    });
  }

  function shaderLog(context, source) {
    const shader = context.createShader(context.FRAGMENT_SHADER);
    context.shaderSource(shader, source);
    context.compileShader(shader);
    const isGood = context.getShaderParameter(shader, context.COMPILE_STATUS);
    const log = isGood ? [] : [context.getShaderInfoLog(shader)];
    context.deleteShader(shader);
    return log;
  }

  window.stock = {
    boot(size, autoLoop) {
      // Audio is on, as in the editor, and silent: nobody grants the microphone.
      hydra = window.hydraSynth = newHydra(size, { autoLoop });
      gl = hydra.regl._gl;
    },

    renderer: () =>
      gl.getParameter(gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL),

    run: (code) => (0, eval)(`(async()=>{\n${code}\n})()`).then(() => {}),

    tick(frames, milliseconds) {
      for (let frame = 0; frame < frames; frame++) hydra.tick(milliseconds);
    },

    /** Bottom row first. */
    pixels: () => readPixels().toBase64(),

    timeFrames(frames) {
      const started = performance.now();
      for (let frame = 0; frame < frames; frame++) {
        hydra.tick(FRAME_MS);
        readPixels();
      }
      return (performance.now() - started) / frames;
    },

    /** Draws a frame, and returns it over black. */
    png(width) {
      hydra.tick(FRAME_MS);
      const height = Math.round((hydra.canvas.height * width) / hydra.canvas.width);
      const scaled = new OffscreenCanvas(width, height);
      const context = scaled.getContext("2d", { alpha: false, willReadFrequently: true });
      context.drawImage(hydra.canvas, 0, 0, width, height);
      return scaled.convertToBlob({ type: "image/png" }).then(toBase64);
    },

    finishDryRun: () =>
      void validator.regl._gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4)),

    /** The code in a second, small Hydra: each shader compiled for its log, then some frames. */
    async dryRun(code, frames) {
      validator ??= newHydra({ width: 32, height: 32 }, { autoLoop: false, makeGlobal: false });
      const logs = [];
      const { a } = validator.synth;
      for (const output of validator.o) {
        output.draw = () => {};
        output.render = (passes) => {
          logs.push(...shaderLog(validator.regl._gl, passes[0].frag));
          Object.getPrototypeOf(output).render.call(output, passes);
        };
      }
      await new Function("synth", `with (synth) return (async()=>{\n${code}\n})()`)(
        validator.synth,
      );
      for (let frame = 0; frame < frames; frame++) validator.tick(FRAME_MS);
      // A sketch may take the name for itself.
      validator.synth.a = a;
      return logs;
    },
  };
})();
