// The extension's worker. It holds the sockets, since a public page may not reach 127.0.0.1.

/** `hydra-deck extension` writes the deck's address above this script. */
declare const DECK: string;

chrome.runtime.onConnect.addListener((tab) => {
  const socket = new WebSocket(DECK);
  socket.onopen = () => tab.postMessage({ open: true });
  socket.onmessage = ({ data }) => tab.postMessage({ text: data });
  socket.onclose = () => tab.disconnect();
  tab.onDisconnect.addListener(() => {
    socket.onmessage = null;
    socket.close();
  });
  tab.onMessage.addListener(({ text, bytes = "" }: { text?: string; bytes?: string }) => {
    if (text !== undefined) return socket.send(text);
    const characters = atob(bytes);
    const packet = new Uint8Array(characters.length);
    for (let index = 0; index < packet.length; index++)
      packet[index] = characters.charCodeAt(index);
    socket.send(packet);
    tab.postMessage({ sent: true });
  });
});

chrome.action.onClicked.addListener(async ({ id: tabId }) => {
  if (tabId === undefined) return;
  await chrome.scripting.executeScript({ target: { tabId }, files: ["relay.js"] });
  await chrome.scripting.executeScript({ target: { tabId }, files: ["content.js"], world: "MAIN" });
  await chrome.action.setBadgeText({ tabId, text: "on" });
});

export {};
