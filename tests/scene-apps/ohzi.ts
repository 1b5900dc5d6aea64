// An app on npm's ohzi-core and pit-js. With `bridge=PORT` it dials as OHZI's boilerplate does.

import { InputController } from "pit-js";
import { WebGPURenderer } from "three/webgpu";
import * as ohzi from "ohzi-core";
import { CameraController } from "ohzi-core/src/camera_controller/CameraController.ts";
import { Bridge } from "./ohzi-bridge.ts";
import { registerHandlers } from "./ohzi-handlers.ts";
import { flags, HEIGHT, populate, WIDTH } from "./world.ts";

const { CameraManager, Graphics, KeyboardInput, SceneManager } = ohzi;

class Input extends InputController {
  update() {}
}

const renderer = new WebGPURenderer({ forceWebGL: true });
await renderer.init();
document.body.append(renderer.domElement);
const input = new Input();
input.init(renderer.domElement);
const keyboard = new KeyboardInput();
keyboard.init(document);
keyboard.register_key("Space");
ohzi.Initializer.init(input);
Graphics.init({ renderer, core_attributes: {}, dpr: 1 });
Graphics.set_state(new ohzi.NormalRender());
Graphics.on_resize([{ contentRect: { x: 0, y: 0, width: WIDTH, height: HEIGHT } }], 1);

const camera = new ohzi.PerspectiveCamera(50, WIDTH / HEIGHT, 0.1, 100);
camera.clear_color.set(0);
camera.clear_alpha = 1;
CameraManager.current = camera;
populate(SceneManager.current);
const controller = new CameraController(input);
controller.set_camera(camera);
Object.assign(controller, { reference_zoom: 6, max_zoom: 20 });

const bridge = flags.has("bridge") ? new Bridge() : undefined;

class App extends ohzi.BaseApplication {
  update() {
    if (input.left_mouse_button_down && input.pointer_pos_delta.x !== 0)
      controller.set_rotation_delta(0, -input.pointer_pos_delta.x / 2);
    controller.reference_zoom += Math.sign(input.scroll_delta);
    if (keyboard.is_key_pressed("Space"))
      SceneManager.current.getObjectByName("cube").position.y += 1;
    keyboard.clear();
    controller.update();
  }

  on_frame_end() {
    bridge?.endFrame();
  }
}

new ohzi.RenderLoop(new App(), Graphics, input).start();
if (bridge) {
  const describeApp = registerHandlers(bridge, controller);
  bridge.dial(Number(flags.get("bridge")), Number(flags.get("protocol") ?? 1), describeApp);
}
Object.assign(window, { bridge, scene: SceneManager.current });
