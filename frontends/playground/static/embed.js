// Embed HTML never enters this document. A player's address is taken from it and framed
// afresh; anything else goes to a frame that has no origin and runs none of its script.

import { el, set, webUrl } from "./dom.js";

const PLAYER_SANDBOX = "allow-scripts allow-same-origin allow-popups allow-presentation";
const MARKUP_SANDBOX = "allow-scripts allow-popups allow-popups-to-escape-sandbox";
const TALLEST = 560;

const inert = globalThis.trustedTypes?.createPolicy("inert", { createHTML: (html) => html });

function parse(html) {
  // Even a document that is never shown reports each inline style to the console.
  const plain = html.replace(/(<|\s)style\b/gi, "$1x-style");
  return new DOMParser().parseFromString(inert?.createHTML(plain) ?? plain, "text/html");
}

/** A stranger's player shows its `poster()`, and loads only when asked to. */
export function embed(card, poster) {
  const parsed = parse(card.html);
  const frames = parsed.querySelectorAll("iframe");
  const source = frames.length === 1 && webUrl(frames[0].getAttribute("src"));
  // A player keeps its own origin, which it needs to play, and so that may not be ours.
  if (!source || source.origin === location.origin) {
    const note = "This embed has a script, which the playground does not run.";
    return [markup(card.html), parsed.scripts.length > 0 && el("p.note", note)];
  }
  const frame = set(el("iframe"), {
    sandbox: PLAYER_SANDBOX,
    allow: "encrypted-media; fullscreen; picture-in-picture",
    title: `Player from ${source.host}`,
    src: source.href,
  });
  // The farm sandboxes every player that is not from a provider that it trusts.
  const stranger = frames[0].hasAttribute("sandbox");
  const player = el("div.player", stranger ? cover(frame, source.host, poster()) : frame);
  if (card.type === "rich" && card.height) set(player.style, { height: `${card.height}px` });
  else player.style.aspectRatio = card.width && card.height ? card.width / card.height : 16 / 9;
  return player;
}

function cover(frame, host, poster) {
  const button = el("button.cover", poster, el("span", `Load the player from ${host}`));
  button.onclick = () => {
    button.replaceWith(frame);
    frame.focus();
  };
  return button;
}

function markup(html) {
  const frame = set(el("iframe.markup"), {
    sandbox: MARKUP_SANDBOX,
    allow: "fullscreen *",
    title: "Embed",
    src: "playground/frame",
  });
  frame.addEventListener("load", () => frame.contentWindow.postMessage(html, "*"), { once: true });
  return frame;
}

addEventListener("message", ({ source, data }) => {
  const frame = document.querySelector("iframe.markup");
  if (frame && source === frame.contentWindow) frame.style.height = `${Math.min(data, TALLEST)}px`;
});
