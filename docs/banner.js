// The README's picture, which loops in three seconds:
// hydra-deck render docs/banner.js -o docs/banner.gif --size 720x160 --fps 12 --seconds 3 --overwrite
/* global time, osc, voronoi */
const turn = () => (2 * Math.PI * time) / 3;
const cells = voronoi(5, 0, 0.4).scroll(
  () => 0.1 * Math.cos(turn()),
  () => 0.1 * Math.sin(turn()),
);
osc(12, Math.PI / 18, 1.1)
  .modulate(cells, 0.25)
  .kaleid(6)
  .scale(1, 160 / 720, 1)
  .posterize(4, 1)
  .color(0.95, 0.55, 0.95)
  .brightness(0.08)
  .out();
