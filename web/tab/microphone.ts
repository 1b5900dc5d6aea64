// Sends this tab's microphone to the deck, for as long as the deck keeps asking.
import type { Link } from "./link.ts";
import { every } from "./natives.ts";
import { HEADER_BYTES, newPacket, PACKET } from "./protocol.ts";

const LEASE_MS = 3000;
const RETRY_MS = 1000;
const CHUNK = 512;

const WORKLET = `registerProcessor("chunks", class extends AudioWorkletProcessor {
  samples = [];
  process([[mono = []]]) {
    if (this.samples.push(...mono) >= ${CHUNK}) this.port.postMessage(new Float32Array(this.samples.splice(0)));
    return true;
  }
})`;

type State = "off" | "opening" | "pending_permission" | "denied" | "lost" | "live";

export class Microphone {
  state: State = "off";
  private askedAt = 0;
  private isOpening = false;
  private retryAt = 0;
  private close?: () => void;

  constructor(
    private readonly link: Link,
    private readonly onChange: () => void,
  ) {
    link.on("listen", () => {
      this.askedAt = Date.now();
      if (this.isOpening || this.state === "live" || Date.now() < this.retryAt) return;
      this.isOpening = true;
      this.open()
        .catch((error: Error) => this.stop(error.name === "NotAllowedError" ? "denied" : "lost"))
        .finally(() => (this.isOpening = false));
    });
    every(() => {
      if (!this.isOpening && Date.now() - this.askedAt > LEASE_MS) this.stop("off");
    }, 1000);
  }

  private become(state: State): void {
    if (state === this.state) return;
    this.state = state;
    this.onChange();
  }

  private stop(state: State): void {
    this.close?.();
    this.close = undefined;
    this.retryAt = state === "off" ? 0 : Date.now() + RETRY_MS;
    this.become(state);
  }

  private async open(): Promise<void> {
    const permission = await navigator.permissions.query({ name: "microphone" });
    // A person who has said no is not asked again, but may change the site's settings.
    if (this.state === "denied" && permission.state !== "granted") return this.stop("denied");
    if (this.state === "off")
      this.become(permission.state === "prompt" ? "pending_permission" : "opening");
    // Made for speech, these would flatten music.
    const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
    const stream = await navigator.mediaDevices.getUserMedia({ audio });
    const context = new AudioContext();
    this.close = () => {
      stream.getTracks().forEach((track) => track.stop());
      void context.close();
    };
    await context.audioWorklet.addModule(
      URL.createObjectURL(new Blob([WORKLET], { type: "text/javascript" })),
    );
    const chunks = new AudioWorkletNode(context, "chunks", {
      numberOfOutputs: 0,
      channelCount: 1,
      channelCountMode: "explicit",
    });
    chunks.port.onmessage = ({ data }: MessageEvent<Float32Array>) => {
      const packet = newPacket(
        PACKET.sound,
        0,
        { width: context.sampleRate, height: 1 },
        0,
        data.byteLength,
      );
      new Float32Array(packet, HEADER_BYTES).set(data);
      this.link.sendPacket(packet);
    };
    context.createMediaStreamSource(stream).connect(chunks);
    stream.getTracks()[0]?.addEventListener("ended", () => this.stop("lost"));
    this.become("live");
  }
}
