// The extension's script beside the page. It passes messages on, and the page chooses nothing but them.

function base64(buffer: ArrayBuffer): Promise<string> {
  const reader = new FileReader();
  reader.readAsDataURL(new Blob([buffer]));
  return new Promise(
    (done) => (reader.onload = () => done(String(reader.result).split(",")[1] ?? "")),
  );
}

function relay({ source, data, ports: [page] }: MessageEvent): void {
  if (source !== window || data !== "hydra-deck: connect" || !page) return;
  const worker = chrome.runtime.connect();
  let inOrder = Promise.resolve();
  worker.onMessage.addListener((message) => page.postMessage(message));
  worker.onDisconnect.addListener(() =>
    page.postMessage({ closed: chrome.runtime.lastError?.message ?? true }),
  );
  page.onmessage = ({ data }: MessageEvent<string | ArrayBuffer>) => {
    // An extension's ports carry only JSON.
    const pass = async (): Promise<void> =>
      worker.postMessage(typeof data === "string" ? { text: data } : { bytes: await base64(data) });
    inOrder = inOrder.then(pass).catch(() => {});
  };
}

// The icon can be pressed on a page that has the relay already.
const once = globalThis as { isRelaying?: boolean };
if (!once.isRelaying) addEventListener("message", relay);
once.isRelaying = true;

export {};
