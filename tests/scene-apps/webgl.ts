// A WebGLRenderer app that knows nothing of the deck. With `post`, red and blue trade places.

import * as THREE from "three";
import { OrbitControls } from "three/examples/jsm/controls/OrbitControls.js";
import { EffectComposer } from "three/examples/jsm/postprocessing/EffectComposer.js";
import { RenderPass } from "three/examples/jsm/postprocessing/RenderPass.js";
import { ShaderPass } from "three/examples/jsm/postprocessing/ShaderPass.js";
import { UnrealBloomPass } from "three/examples/jsm/postprocessing/UnrealBloomPass.js";
import { flags, HEIGHT, makeCamera, play, populate, WIDTH } from "./world.ts";

const SWAP = {
  uniforms: { tDiffuse: { value: null } },
  vertexShader: "varying vec2 at; void main() { at = uv; gl_Position = vec4(position, 1.0); }",
  fragmentShader: `uniform sampler2D tDiffuse; varying vec2 at;
    void main() { gl_FragColor = vec4(texture2D(tDiffuse, at).bgr, 1.0); }`,
};

const renderer = new THREE.WebGLRenderer({ alpha: flags.has("clear") });
renderer.setSize(Number(flags.get("width") ?? WIDTH), Number(flags.get("height") ?? HEIGHT));
const camera = makeCamera();
const controls = flags.has("bare") ? undefined : new OrbitControls(camera, renderer.domElement);
const scene = new THREE.Scene();
populate(scene);

let draw = () => renderer.render(scene, camera);
if (flags.has("post")) {
  const composer = new EffectComposer(renderer);
  composer.addPass(new RenderPass(scene, camera));
  if (flags.has("bloom")) composer.addPass(new UnrealBloomPass(undefined, 0.5, 0.2, 0.1));
  composer.addPass(new ShaderPass(SWAP));
  draw = () => composer.render();
}
play(renderer, controls, draw);
Object.assign(window, { THREE, scene, camera, controls, renderer, draw });
