// What an OHZI app registers with its bridge, on the real engine and camera controller.

import * as ohzi from "ohzi-core";
import { Box3, Vector3 } from "three";
import { fail } from "./ohzi-bridge.ts";

const { CameraManager, Debug, Graphics, OScreen, SceneManager, Time } = ohzi;
const round = (value) => Math.round(value * 1e4) / 1e4;
const triple = ({ x, y, z }) => [x, y, z].map(round);
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

function find({ uuid, name }) {
  const [key, value] = typeof uuid === "string" ? ["uuid", uuid] : ["name", name];
  return SceneManager.current.getObjectByProperty(key, value) ?? fail("not_found", `No ${value}`);
}

function node({ uuid, name, type, position, children }) {
  const below = children.length > 0 ? children.map(node) : undefined;
  return { uuid, name, type, position: triple(position), children: below };
}

function detail(object) {
  const { parent, children, visible, rotation, scale } = object;
  const more = { visible, rotation: triple(rotation), scale: triple(scale) };
  return { ...node(object), ...more, parent: parent?.name || null, children: children.length };
}

function picture(canvas, mode) {
  const data = canvas.toDataURL().split(",")[1];
  const { width, height } = canvas;
  return { mode, mime_type: "image/png", width, height, bytes: atob(data).length, data };
}

async function capture({ mode = "fast", width, height }) {
  if (mode === "fast") return picture(Graphics.canvas, mode);
  const blob = await new Promise((done) => Graphics.take_screenshot(done, width, height));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(await createImageBitmap(blob), 0, 0);
  return picture(canvas, mode);
}

function mouse(type, [clientX, clientY]) {
  Graphics.canvas.dispatchEvent(new MouseEvent(type, { clientX, clientY, bubbles: true }));
  return type;
}

function keyboard(type, code) {
  document.body.dispatchEvent(new KeyboardEvent(type, { code, key: code, bubbles: true }));
  return type;
}

const INPUT = {
  async pointer({ x, y, hold_ms }) {
    const dispatched = [mouse("mousemove", [x, y]), mouse("mousedown", [x, y])];
    await sleep(hold_ms);
    return { dispatched: [...dispatched, mouse("mouseup", [x, y])], at: [x, y] };
  },
  async drag({ from, to, steps, duration_ms }) {
    const dispatched = [mouse("mousemove", from), mouse("mousedown", from)];
    for (let step = 1; step <= steps; step++) {
      await sleep(duration_ms / steps);
      const at = from.map((start, axis) => start + ((to[axis] - start) * step) / steps);
      dispatched.push(mouse("mousemove", at));
    }
    return { dispatched: [...dispatched, mouse("mouseup", to)], from, to };
  },
  scroll({ delta, x, y }) {
    Graphics.canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: delta }));
    return { dispatched: ["wheel"], at: [x, y], delta };
  },
  async key({ code, hold_ms }) {
    const down = keyboard("keydown", code);
    await sleep(hold_ms);
    return { dispatched: [down, keyboard("keyup", code)], code };
  },
};

/** Returns what describes the app in a hello. */
export function registerHandlers(bridge, controller) {
  const camera = CameraManager.current;
  const helpers = new Map();
  const entries = [{ seq: 1, level: "log", message: "started", at: Date.now() }];
  let view = "home";
  const canvas = () => ({ width: OScreen.width, height: OScreen.height, dpr: 1 });
  const status = () => ({ active_view: view, has_camera: true, canvas: canvas() });
  const cameraState = () => ({
    position: triple(camera.position),
    fov: camera.fov,
    clear_color: null,
    controller: {
      tilt: controller.current_tilt,
      orientation: controller.current_orientation,
      azimuth: controller.current_azimuth,
      zoom: controller.normalized_zoom,
      target: triple(controller.reference_position),
    },
  });

  const immediate = {
    ...INPUT,
    status,
    get_camera: cameraState,
    get_object: (selector) => detail(find(selector)),
    get_console: ({ since = 0 }) => ({ entries: entries.filter(({ seq }) => seq > since) }),
    get_performance: () => ({
      smooth_fps: 1 / Time.smooth_delta_time,
      elapsed_s: Time.elapsed_time,
    }),
    inspect_scene: () => ({ root: node(SceneManager.current), counts: {}, truncated: false }),
    list_render_modes: () => [{ name: "NormalRender", description: "Forward", options: [] }],
    list_views: () => ({ current: view, views: [{ name: "home" }, { name: "about" }] }),
  };
  const atFrameEnd = {
    capture_viewport: capture,
    set_object(args) {
      const object = find(args);
      const changed = ["position", "rotation", "scale"].filter((field) => args[field]);
      for (const field of changed) args[field].forEach((it, at) => (object[field]["xyz"[at]] = it));
      return { ...detail(object), changed };
    },
    set_material({ color, ...selector }) {
      const { name, material } = find(selector);
      if (color) material.color.set(color);
      const materials = [{ color: `#${material.color.getHexString()}`, users: 1 }];
      return { target: name, meshes: 1, materials, changed: color ? ["color"] : [], notes: [] };
    },
    set_camera(args) {
      if ("tilt" in args || "orientation" in args)
        controller.set_rotation(args.tilt, args.orientation);
      if ("zoom" in args) controller.set_normalized_zoom(args.zoom);
      if (args.position) fail("controller_owns_camera", "The controller owns it");
      return { ...cameraState(), changed: Object.keys(args) };
    },
    frame_object({ scale = 1, ...selector }) {
      controller.focus_on_bounding_box(new Box3().setFromObject(find(selector)), scale);
      return { ...cameraState(), changed: ["framed"] };
    },
    set_render_mode({ name }) {
      if (name.toLowerCase() !== "normalrender") fail("unknown_render_mode", `No ${name}`);
      Graphics.set_state(new ohzi.NormalRender());
      return { active: "NormalRender" };
    },
    go_to_view({ name, change_url, skip }) {
      const current = view;
      view = name;
      return { requested: name, current, change_url, skip };
    },
    debug_draw({ shape, position = [0, 0, 0], size, color }) {
      const id = `${shape}-${helpers.size}`;
      helpers.set(id, Debug.draw_cube(new Vector3(...position), size, color));
      return { id, shape, helpers: helpers.size };
    },
    debug_clear() {
      const removed = helpers.size;
      helpers.forEach((helper) => helper.removeFromParent());
      helpers.clear();
      return { removed, helpers: 0 };
    },
  };
  for (const [cmd, run] of Object.entries(immediate)) bridge.register(cmd, "immediate", run);
  for (const [cmd, run] of Object.entries(atFrameEnd)) bridge.register(cmd, "frame_end", run);
  return () => ({ core_version: "13.3.0", pit_version: "5.0.4", ...status() });
}
