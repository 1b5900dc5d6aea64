// A WebGPURenderer app. With `post`, red and blue trade places.

import { OrbitControls } from "three/examples/jsm/controls/OrbitControls.js";
import { pass, vec4 } from "three/tsl";
import * as THREE from "three/webgpu";
import { flags, HEIGHT, makeCamera, play, populate, WIDTH } from "./world.ts";

const renderer = new THREE.WebGPURenderer({ forceWebGL: flags.has("fallback") });
await renderer.init();
renderer.setSize(WIDTH, HEIGHT);
const scene = new THREE.Scene();
scene.background = new THREE.Color(0);
populate(scene);
const camera = makeCamera();
const controls = new OrbitControls(camera, renderer.domElement);

let draw = () => renderer.render(scene, camera);
if (flags.has("post")) {
  const pipeline = new THREE.RenderPipeline(renderer);
  pipeline.outputNode = vec4(pass(scene, camera).getTextureNode().bgr, 1);
  draw = () => pipeline.render();
}
play(renderer, controls, draw);
