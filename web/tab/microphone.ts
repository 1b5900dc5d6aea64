// Sends this tab's microphone to the deck, for as long as the deck keeps asking.
import type { Link } from "./link.ts";
import { every } from "./natives.ts";
import { HEADER_BYTES, newPacket, PACKET } from "./protocol.ts";

const LEASE_MS = 3000;
const CHUNK = 512;

const WORKLET = `registerProcessor("chunks", class extends AudioWorkletProcessor {
  samples = [];
  process([[mono = []]]) {
    if (this.samples.push(...mono) >= ${CHUNK}) this.port.postMessage(new Float32Array(this.samples.splice(0)));
    return true;
  }
})`;

export class Microphone {
  state: "off" | "pending_permission" | "denied" | "live" = "off";
  private askedAt = 0;
  private close?: () => void;

  constructor(private readonly link: Link) {
    link.on("listen", () => {
      this.askedAt = Date.now();
      if (this.state === "off") this.open().catch(() => (this.state = "denied"));
    });
    every(() => {
      if (this.state !== "pending_permission" && Date.now() - this.askedAt > LEASE_MS) this.stop();
    }, 1000);
  }

  private stop(): void {
    this.close?.();
    this.close = undefined;
    this.state = "off";
  }

  private async open(): Promise<void> {
    this.state = "pending_permission";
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
      this.link.send(packet);
    };
    context.createMediaStreamSource(stream).connect(chunks);
    stream.getTracks()[0]?.addEventListener("ended", () => this.stop());
    this.state = "live";
  }
}
