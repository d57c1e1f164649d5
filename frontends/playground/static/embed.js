// Shows embeds in sandboxed iframes, because their HTML must never enter this document.
// A player gets a new iframe with the same URL. Any other HTML goes to frame.html, which has an
// opaque origin and runs none of the embed's scripts.

import { el, set, webUrl } from "./dom.js";

const PLAYER_SANDBOX = "allow-scripts allow-same-origin allow-popups allow-presentation";
const MARKUP_SANDBOX = "allow-scripts allow-popups allow-popups-to-escape-sandbox";
const MAX_HEIGHT = 560;

const inertPolicy = globalThis.trustedTypes?.createPolicy("inert", { createHTML: (html) => html });

function parse(html) {
  // Inline styles are renamed, because even a detached document logs a CSP violation for each.
  const unstyled = html.replace(/(<|\s)style\b/gi, "$1x-style");
  return new DOMParser().parseFromString(
    inertPolicy?.createHTML(unstyled) ?? unstyled,
    "text/html",
  );
}

/** An untrusted player is click-to-load, and shows the image from `poster()` until then. */
export function renderEmbed(card, poster) {
  const parsed = parse(card.html);
  const frames = parsed.querySelectorAll("iframe");
  const source = frames.length === 1 && webUrl(frames[0].getAttribute("src"));
  // A player's sandbox has allow-same-origin, so a URL on our own origin must never get it.
  if (!source || source.origin === location.origin) {
    const note = "This embed has a script, which the playground does not run.";
    return [markupFrame(card.html), parsed.scripts.length > 0 && el("p.note", note)];
  }
  const frame = set(el("iframe"), {
    sandbox: PLAYER_SANDBOX,
    allow: "encrypted-media; fullscreen; picture-in-picture",
    title: `Player from ${source.host}`,
    src: source.href,
  });
  // The farm adds `sandbox` to every player that does not come from a trusted provider.
  const untrusted = frames[0].hasAttribute("sandbox");
  const player = el("div.player", untrusted ? clickToLoad(frame, source.host, poster()) : frame);
  if (card.type === "rich" && card.height) set(player.style, { height: `${card.height}px` });
  else player.style.aspectRatio = card.width && card.height ? card.width / card.height : 16 / 9;
  return player;
}

function clickToLoad(frame, host, poster) {
  const button = el("button.click-to-load", poster, el("span", `Load the player from ${host}`));
  button.onclick = () => {
    button.replaceWith(frame);
    frame.focus();
  };
  return button;
}

function markupFrame(html) {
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
  if (frame && source === frame.contentWindow)
    frame.style.height = `${Math.min(data, MAX_HEIGHT)}px`;
});
