// The browser's own timers, taken before the runtime puts its own in their place.

export const later = window.setTimeout.bind(window);
export const every = window.setInterval.bind(window);
export const onFrame = window.requestAnimationFrame.bind(window);

export function sleep(milliseconds: number): Promise<void> {
  return new Promise((done) => later(done, milliseconds));
}

/** Lets every promise job run. Unlike a timer, this is not held back in a hidden tab. */
export function nextTask(): Promise<void> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((done) => {
    port1.onmessage = () => done(port1.close());
    port2.postMessage(null);
  });
}
