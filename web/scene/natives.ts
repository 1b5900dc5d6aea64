// The browser's clocks, taken before the app runs: video exporters replace them.

export const now = performance.now.bind(performance);
export const epoch = Date.now;
export const later = window.setTimeout.bind(window);
export const onRefresh = window.requestAnimationFrame.bind(window);

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((wake) => (milliseconds > 0 ? later(wake, milliseconds) : wake()));
}
