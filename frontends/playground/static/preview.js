// The Preview panel: the card as /embed.js shows it, with a feed's entries and any screenshot.

import { bidiText, byId, el, fill, link, set, skeleton } from "./dom.js";
import { formatDay, plural } from "./format.js";

const MAX_ENTRIES = 5;

let shownHtml;

export function showPlaceholder(node = el("div.box", skeleton(4))) {
  shownHtml = undefined;
  fill(byId("card"), node);
  fill(byId("extras"));
  fill(byId("kind"));
}

export function showPreview({ card, oembed, extract }, params) {
  // An unchanged card is left alone, so that a lookup does not interrupt its player.
  if (card.html !== shownHtml) {
    const element = el("unfurld-card");
    element.setAttribute("layout", "auto");
    element.show(card.html);
    fill(byId("card"), element);
    shownHtml = card.html;
  }
  fill(byId("kind"), extract.entries.length ? "feed" : oembed.type);
  fill(byId("extras"), entryList(extract.entries), params.screenshot && screenshot(oembed.screenshot_url));
}

function entryList(all) {
  const items = all.slice(0, MAX_ENTRIES).map((entry) => {
    const title = entry.title || entry.description || entry.url || "Untitled";
    const details = [...entry.authors.map(({ name }) => name), formatDay(entry.published)];
    return el(
      "li",
      bidiText("p", link(entry.url, title)),
      el("p.byline", details.map((detail) => detail && el("bdi", detail))),
    );
  });
  const more = all.length - items.length;
  return (
    items.length > 0 &&
    el(
      "div.entries",
      el("ol", items),
      more > 0 && el("p.note", `and ${plural(more, "more entry", "more entries")}`),
    )
  );
}

function screenshot(url) {
  if (!url) return el("p.note", "A screenshot needs browser workers. Start the farm with --browsers 1.");
  const image = set(el("img"), { src: url, alt: "A screenshot of the page" });
  const caption = el("figcaption.note", "From ", link(url, "/1/screenshot"), ", by screenshot_url");
  image.onerror = async () => {
    image.remove();
    // An img element hides the error reply, so the request is repeated to read it.
    const reply = await fetch(url).then((response) => response.json()).catch(() => ({}));
    caption.append(`. It failed: ${reply.error_message ?? "there was no answer"}`);
  };
  return el("figure.screenshot", image, caption);
}
