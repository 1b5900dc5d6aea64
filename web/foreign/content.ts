// The extension's script in the page's own world. It reaches the deck through the relay.
import type { Dial } from "../tab/link.ts";
import { attach } from "./attach.ts";

const throughRelay: Dial = (events) => {
  const { port1, port2 } = new MessageChannel();
  let unsent = 0;
  port1.onmessage = ({ data }: MessageEvent<{ open?: true; text?: string; sent?: true }>) => {
    if (data.open) events.open();
    else if (data.sent) unsent--;
    else if (data.text !== undefined) events.message(data.text);
    else events.close();
  };
  postMessage("hydra-deck: connect", location.origin, [port2]);
  return {
    send(data) {
      if (typeof data !== "string") unsent++;
      port1.postMessage(data);
    },
    isBusy: () => unsent > 0,
  };
};

void attach(throughRelay);
