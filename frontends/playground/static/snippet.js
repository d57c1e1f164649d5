// The markup that puts the current card in a page. It never holds the real API key.

import { farm } from "./api.js";
import { fillCopyable } from "./copy.js";
import { byId, fill } from "./dom.js";
import { queryString } from "./format.js";

const base = (farm.publicUrl || new URL(".", location).href).replace(/\/?$/, "/");
const key = farm.needsKey ? { key: "YOUR_KEY" } : {};

const ENTITIES = { "&": "&amp;", '"': "&quot;", "<": "&lt;", ">": "&gt;" };
const escape = (text) => String(text).replace(/[&"<>]/g, (each) => ENTITIES[each]);

function element(name, attributes) {
  const pairs = Object.entries(attributes).map(([each, value]) => ` ${each}="${escape(value)}"`);
  return `<${name}${pairs.join("")}></${name}>`;
}

/** The layout is always stated, so that the page can reserve the card's exact space. */
function cardArguments(params, card) {
  const names = customElements.get("unfurld-card").observedAttributes;
  const used = Object.entries(params).filter(([name]) => names.includes(name));
  return { ...Object.fromEntries(used), layout: card.layout };
}

export const SNIPPETS = {
  script(params, card) {
    const src = `${base}embed.js${farm.needsKey ? `?${queryString(key)}` : ""}`;
    const isSized = params.width || params.maxwidth;
    const style = isSized && { style: `--unfurld-max-width: ${card.width}px` };
    const attributes = { ...cardArguments(params, card), ...style };
    return `${element("script", { src })}\n${element("unfurld-card", attributes)}`;
  },
  iframe(params, card) {
    return element("iframe", {
      src: `${base}1/card?${queryString({ ...cardArguments(params, card), ...key })}`,
      title: card.title,
      width: card.width,
      height: card.height,
      style: "max-width: 100%; border: 0; color-scheme: normal",
      allow: "autoplay; encrypted-media; fullscreen; picture-in-picture",
      loading: "lazy",
    });
  },
};

/** `card` is the reply of /1/card, and is missing while the lookup is under way. */
export function showSnippet(kind, params, card) {
  fillCopyable("snippet", card?.html && SNIPPETS[kind](params, card));
}

fill(
  byId("snippet-note"),
  farm.needsKey && "Readers can see this key, so use one that is limited to your site's referrers.",
  !farm.allowsOtherSites && " To use this on another website, configure API keys or set api.cors = true.",
);
