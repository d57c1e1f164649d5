// The card, as a chat app would show it.

import { loadImage } from "./api.js";
import { el, fill, link, prose, set } from "./dom.js";
import { embed } from "./embed.js";
import { count, day, names } from "./format.js";

const ENTRIES_SHOWN = 5;
const NARROWEST_BANNER = 400;

export class Card {
  #words = el("div.words");
  #media = el("div.media");
  #entries = el("div.entries");
  #shown;
  #icon;
  node = el("article.card", this.#words, this.#media, this.#entries);

  /** With `force`, images are fetched again too. */
  constructor(force) {
    this.force = force;
  }

  /** Takes oEmbed's fields, with extract's `favicon_url`, `published` and `entries`. */
  show(card) {
    const { favicon_url, thumbnail_url } = card;
    this.#icon ??= favicon_url && this.#image(favicon_url, { width: 16, height: 16 }, 32);
    fill(
      this.#words,
      el("p.site", this.#icon, prose("span", card.provider_name)),
      prose("h3", link(card.url, card.title || card.url)),
      card.description && prose("p.description", card.description),
      byline(card.author_name, card.published),
    );
    fill(this.#entries, entries(card.entries ?? []));
    // A player that is playing must outlast a new title.
    const media = card.html ?? (card.type === "photo" ? card.url : thumbnail_url);
    if (media !== this.#shown) fill(this.#media, media && this.#mediaOf(card, media));
    this.#shown = media;
    const small = card.type === "link" && card.thumbnail_width < NARROWEST_BANNER;
    this.node.classList.toggle("compact", small);
  }

  #mediaOf(card, url) {
    if (card.html) {
      return embed(card, () => card.thumbnail_url && this.#image(card.thumbnail_url));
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
  const parts = [author, day(published)].filter(Boolean);
  return (
    parts.length > 0 &&
    el(
      "p.byline",
      parts.map((part) => el("bdi", part)),
    )
  );
}

function entries(all) {
  const items = all
    .slice(0, ENTRIES_SHOWN)
    .map((entry) =>
      el(
        "li",
        prose("p", link(entry.url, entry.title || entry.description || entry.url || "Untitled")),
        byline(names(entry.authors), entry.published),
      ),
    );
  const more = all.length - items.length;
  return [
    items.length > 0 && el("ol", items),
    more > 0 && el("p.note", `and ${count(more, "more entry", "more entries")}`),
  ];
}
