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

export function openMoving(
  locate: Locate,
  kind: MovingKind,
  target: string,
  { seek }: MovingOptions,
): Promise<Moving> {
  const open = async (): Promise<Moving> => {
    const video = Object.assign(document.createElement("video"), {
      crossOrigin: "anonymous",
      muted: true,
      playsInline: true,
    });
    const stream =
      kind === "cam"
        ? await openCamera(target)
        : kind === "screen"
          ? await navigator.mediaDevices.getDisplayMedia()
          : undefined;
    if (stream) video.srcObject = stream;
    else Object.assign(video, { src: await addressOf(locate, "video", target), currentTime: seek });
    await whenLoaded(video, "loadeddata");
    // A browser may pause a hidden tab's video, and plays it again when the tab shows.
    video.autoplay = true;
    video.play().catch(() => {});
    return {
      src: video,
      fault: () => (stream?.active === false ? "it has stopped" : video.error?.message),
      close(): void {
        stream?.getTracks().forEach((track) => track.stop());
        video.removeAttribute("src");
        video.load();
      },
    };
  };
  return explained(target || kind, open());
}
