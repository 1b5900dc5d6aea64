// The scene of every test app: flat colours, so that tests can find each thing by its pixels.

import * as THREE from "three";

export const [WIDTH, HEIGHT] = [320, 200];
export const flags = new URLSearchParams(location.search);

function mesh(name, geometry, material, position) {
  const made = Object.assign(new THREE.Mesh(geometry, material), { name });
  made.position.set(...position);
  return made;
}

export function populate(scene) {
  const flat = (color) => new THREE.MeshBasicMaterial({ color });
  const box = new THREE.BoxGeometry(1, 1, 1);
  const twins = Object.assign(new THREE.Group(), { name: "twins" });
  const blue = flat(0x0000ff);
  twins.add(mesh("left", box, blue, [-3, -1.5, -1]), mesh("right", box, blue, [3, -1.5, -1]));
  const lamp = Object.assign(new THREE.DirectionalLight(0x00ff00, 4), { name: "lamp" });
  lamp.position.set(0, 0, 5);
  const ball = new THREE.SphereGeometry(0.5, 24, 16);
  scene.add(
    mesh("cube", box, flat(0xff0000), [0, 0, 0]),
    mesh("ball", ball, new THREE.MeshLambertMaterial({ color: 0xffffff }), [-2, 1, 0]),
    twins,
    lamp,
  );
  // Groups of 100, out of sight, for the sake of their number.
  for (let index = 0; index < Number(flags.get("crowd")) / 100; index++) {
    const group = Object.assign(new THREE.Group(), { name: `row ${index}`, visible: false });
    for (let seat = 1; seat < 100; seat++)
      group.add(mesh(`seat ${index}-${seat}`, box, blue, [seat, index, -50]));
    scene.add(group);
  }
}

export function makeCamera() {
  const camera = flags.has("ortho")
    ? new THREE.OrthographicCamera(-4, 4, 2.5, -2.5, 0.1, 100)
    : new THREE.PerspectiveCamera(50, WIDTH / HEIGHT, 0.1, 100);
  camera.position.set(0, 0, 6);
  return camera;
}

/** Draws in a loop, or with `demand` only when the controls move. */
export function play(renderer, controls, draw) {
  document.body.append(renderer.domElement);
  if (!flags.has("demand"))
    return renderer.setAnimationLoop(() => {
      window.onFrame?.();
      controls?.update();
      draw();
    });
  controls?.addEventListener("change", draw);
  draw();
}
