// Scripts, images and moving pictures, through the browser's own means.
import type { Moving, MovingKind, MovingOptions } from "../../runtime/surface.ts";
import { messageOf } from "../calls.ts";

export type Locate = (kind: string, target: string) => Promise<string>;

/** The deck's copy, which works offline and needs no CORS; or else, for a URL, the URL itself. */
async function addressOf(locate: Locate, kind: string, target: string): Promise<string> {
  if (/^(data|blob):/.test(target)) return target;
  return locate(kind, target).catch((thrown) =>
    /^https?:/.test(target) ? target : Promise.reject(thrown),
  );
}

/** The runtime wants the reason as a string. */
function explained<Value>(target: string, load: Promise<Value>): Promise<Value> {
  return load.catch((thrown) => Promise.reject(`${target.slice(0, 200)}: ${messageOf(thrown)}`));
}

export function loadScript(locate: Locate, target: string): Promise<string> {
  const load = async (): Promise<string> => {
    const response = await fetch(await addressOf(locate, "script", target));
    if (!response.ok) throw new Error(`http status: ${response.status}`);
    return response.text();
  };
  return explained(target, load());
}

function whenLoaded(element: HTMLElement, event: string): Promise<void> {
  return new Promise((resolve, reject) => {
    element.addEventListener(event, () => resolve());
    element.addEventListener("error", () =>
      reject(new Error("the browser cannot load or decode it")),
    );
  });
}

export function loadImage(locate: Locate, target: string): Promise<HTMLImageElement> {
  const load = async (): Promise<HTMLImageElement> => {
    const src = await addressOf(locate, "image", target);
    const image = Object.assign(new Image(), { crossOrigin: "anonymous", src });
    return whenLoaded(image, "load").then(() => image);
  };
  return explained(target, load());
}

async function openCamera(target: string): Promise<MediaStream> {
  const { mediaDevices } = navigator;
  // Cameras have no names or ids until one has been allowed.
  const first = await mediaDevices.getUserMedia({ video: true });
  if (target === "") return first;
  const cameras = (await mediaDevices.enumerateDevices()).filter(
    ({ kind }) => kind === "videoinput",
  );
  first.getTracks().forEach((track) => track.stop());
  const chosen =
    cameras[Number(target)] ??
    cameras.find(({ label }) => label.toLowerCase().includes(target.toLowerCase()));
  if (!chosen)
    throw new Error(
      `there is no such camera among ${cameras.map(({ label }) => label).join(", ")}`,
    );
  return mediaDevices.getUserMedia({ video: { deviceId: { exact: chosen.deviceId } } });
}

function play(video: HTMLVideoElement): void {
  // A browser may pause a hidden tab's video, and plays it again when the tab shows.
  video.autoplay = true;
  video.play().catch(() => {});
}

/** Ends when the tab is hidden, where a browser puts off loading a video until the tab shows. */
function whenHidden(signal: AbortSignal): Promise<void> {
  return new Promise((done) => {
    const check = (): unknown => document.hidden && done();
    // Past the stage's own wrapper, which would give the listener to a block.
    EventTarget.prototype.addEventListener.call(document, "visibilitychange", check, { signal });
    check();
  });
}

async function openVideo(
  locate: Locate,
  video: HTMLVideoElement,
  target: string,
  seek: number,
): Promise<Moving> {
  let [isClosed, fault]: [boolean, string?] = [false];
  const load = async (src: string): Promise<void> => {
    if (isClosed) return;
    // A new address resets the speed.
    Object.assign(video, { defaultPlaybackRate: video.playbackRate, src, currentTime: seek });
    await whenLoaded(video, "loadeddata");
    // A browser plays the sound of a file whose picture it cannot decode.
    if (video.videoWidth === 0) throw new Error("the browser cannot decode its picture");
    play(video);
  };
  const address = await addressOf(locate, "video", target);
  const canConvert = address !== target;
  const [first, settled] = [load(address), new AbortController()];
  // A conversion may take minutes, and the change does not wait for it.
  first
    .catch((thrown) =>
      canConvert ? locate("video copy", target).then(load) : Promise.reject(thrown),
    )
    .catch((thrown) => (fault = `${target.slice(0, 200)}: ${messageOf(thrown)}`));
  await Promise.race([
    canConvert ? first.catch(() => {}) : first,
    whenHidden(settled.signal),
  ]).finally(() => settled.abort());
  return {
    src: video,
    fault: () => fault ?? (video.videoWidth > 0 ? video.error?.message : undefined),
    close(): void {
      isClosed = true;
      video.removeAttribute("src");
      video.load();
    },
  };
}

async function openDevice(video: HTMLVideoElement, asked: Promise<MediaStream>): Promise<Moving> {
  const stream = (video.srcObject = await asked);
  await whenLoaded(video, "loadeddata");
  play(video);
  return {
    src: video,
    fault: () => (stream.active ? undefined : "it has stopped"),
    close: () => stream.getTracks().forEach((track) => track.stop()),
  };
}

export function openMoving(
  locate: Locate,
  kind: MovingKind,
  target: string,
  { seek }: MovingOptions,
): Promise<Moving> {
  const video = Object.assign(document.createElement("video"), {
    crossOrigin: "anonymous",
    muted: true,
    playsInline: true,
  });
  if (kind === "video") return explained(target, openVideo(locate, video, target, seek));
  const asked = kind === "cam" ? openCamera(target) : navigator.mediaDevices.getDisplayMedia();
  return explained(target || kind, openDevice(video, asked));
}
