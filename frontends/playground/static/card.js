// Renders the preview card, as a chat app would show it.

import { loadImage } from "./api.js";
import { bidiText, el, fill, link, set } from "./dom.js";
import { renderEmbed } from "./embed.js";
import { authorNames, formatDate, plural } from "./format.js";

const MAX_ENTRIES = 5;
const MIN_BANNER_WIDTH = 400;

export class Card {
  #text = el("div.card-text");
  #media = el("div.media");
  #entries = el("div.entries");
  #currentMedia;
  #icon;
  node = el("article.card", this.#text, this.#media, this.#entries);

  /** With `force`, the card's images also bypass the cache. */
  constructor(force) {
    this.force = force;
  }

  /** Takes oEmbed's fields, with extract's `favicon_url`, `published` and `entries`. */
  show(card) {
    const { favicon_url, thumbnail_url } = card;
    this.#icon ??= favicon_url && this.#image(favicon_url, { width: 16, height: 16 }, 32);
    fill(
      this.#text,
      el("p.site", this.#icon, bidiText("span", card.provider_name)),
      bidiText("h3", link(card.url, card.title || card.url)),
      card.description && bidiText("p.description", card.description),
      byline(card.author_name, card.published),
    );
    fill(this.#entries, entryList(card.entries ?? []));
    // The media is replaced only if it changed, so that a new title does not interrupt a player.
    const media = card.html ?? (card.type === "photo" ? card.url : thumbnail_url);
    if (media !== this.#currentMedia) fill(this.#media, media && this.#renderMedia(card, media));
    this.#currentMedia = media;
    const small = card.type === "link" && card.thumbnail_width < MIN_BANNER_WIDTH;
    this.node.classList.toggle("compact", small);
  }

  #renderMedia(card, url) {
    if (card.html) {
      return renderEmbed(card, () => card.thumbnail_url && this.#image(card.thumbnail_url));
    }
    const { width = card.thumbnail_width, height = card.thumbnail_height } = card;
    const photo = card.type === "photo";
    return this.#image(url, {
      width,
      height,
      className: photo ? "photo" : "",
      alt: photo ? "Photo" : "",
    });
  }

  #image(url, properties, pixels = 1000) {
    const image = set(el("img"), { alt: "" }, properties);
    loadImage(image, url, pixels, this.force).catch(() => (image.hidden = true));
    return image;
  }
}

function byline(author, published) {
  const parts = [author, formatDate(published)].filter(Boolean);
  return (
    parts.length > 0 &&
    el(
      "p.byline",
      parts.map((part) => el("bdi", part)),
    )
  );
}

function entryList(all) {
  const items = all
    .slice(0, MAX_ENTRIES)
    .map((entry) =>
      el(
        "li",
        bidiText("p", link(entry.url, entry.title || entry.description || entry.url || "Untitled")),
        byline(authorNames(entry.authors), entry.published),
      ),
    );
  const more = all.length - items.length;
  return [
    items.length > 0 && el("ol", items),
    more > 0 && el("p.note", `and ${plural(more, "more entry", "more entries")}`),
  ];
}
