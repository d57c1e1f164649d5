// Defines <unfurld-card url="…">, and upgrades a.embedly-card and <oembed url> to it.
// The server puts player.js and the SETTINGS constant before this file.

const script = document.currentScript;
const key = script.dataset.key ?? new URL(script.src).searchParams.get("key");
const LEGACY_ELEMENTS = "a.embedly-card[href], blockquote.embedly-card:has(a[href]), oembed[url]";
// Each of these attributes is sent to /1/card as the argument of the same name.
const ARGUMENTS = `layout theme lang words chars width maxwidth maxheight videosrc frame secure render
  image_method image_width image_height image_grow image_color image_error_url`.split(/\s+/);
const MAX_QUERY_LENGTH = 6000; // Many proxies refuse a request line of more than 8 kB.
const MAX_ATTEMPTS = 3;

// The box has the card's final size from the start, so the page does not move when the card comes.
const sheet = new CSSStyleSheet();
sheet.replaceSync(`
  :host { display: block; width: 100%; max-width: var(--unfurld-max-width, ${SETTINGS.width}px);
    container-type: inline-size; overflow-wrap: anywhere }
  :host([hidden]) { display: none }
  #box { --height: ${SETTINGS.textHeight}px; display: grid; grid-template: var(--height) / 100% }
  #box.large { --height: calc(${SETTINGS.textHeight}px + 100cqw / ${SETTINGS.pictureRatio}) }
  #box.failed { display: block }
  #box.auto:has(> [data-layout=large]), #box:has(.playing) { --height: auto }
  #box:not(.failed) > #link { padding: 14px 16px; overflow: hidden;
    border-radius: var(--unfurld-radius, 12px); background: #8881 }`);

const policy = globalThis.trustedTypes?.createPolicy("unfurld", { createHTML: (html) => html });

/** Styles are set through the DOM, because a page's Content Security Policy may forbid inline ones. */
function parseCard(html) {
  // The server escapes quotes in text, so this can match nothing but an attribute.
  const renamed = html.replaceAll(' style="', ' data-style="');
  const template = document.createElement("template");
  template.innerHTML = policy?.createHTML(renamed) ?? renamed;
  const applyStyles = ({ content }) => {
    for (const node of content.querySelectorAll("[data-style]")) {
      node.style.cssText = node.dataset.style;
      delete node.dataset.style;
    }
    content.querySelectorAll("template").forEach(applyStyles);
  };
  applyStyles(template);
  return template.content.firstElementChild;
}

const openBatches = new Map(); // It maps a query's arguments to the batch that can take more URLs.

/** Returns the card's HTML. URLs that are asked for together share one request. */
async function fetchCard(url, options) {
  const encoded = encodeURIComponent(url);
  let batch = openBatches.get(options);
  const isFull = ({ urls }) =>
    urls.length >= SETTINGS.maxBatchUrls || `${urls}${encoded}`.length > MAX_QUERY_LENGTH;
  if (!batch || isFull(batch)) {
    const opened = (batch = { urls: [] });
    openBatches.set(options, opened);
    opened.replies = sleep(10).then(() => {
      if (openBatches.get(options) === opened) openBatches.delete(options);
      return fetchJson(new URL(`1/card?${options}&urls=${opened.urls}`, script.src));
    });
  }
  if (!batch.urls.includes(encoded)) batch.urls.push(encoded);
  const replies = await batch.replies;
  const reply = replies[batch.urls.indexOf(encoded)] ?? replies; // A refused batch is one error.
  if (!reply.html) throw new Error(reply.error_message);
  return reply.html;
}

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A page of many cards can exceed its key's rate limit, so a short Retry-After is obeyed. */
async function fetchJson(address) {
  for (let attempt = 1; ; attempt++) {
    const signal = AbortSignal.timeout(30_000);
    const response = await fetch(address, { credentials: "omit", signal });
    const seconds = Number(response.headers.get("Retry-After"));
    if (!seconds || seconds > 10 || attempt === MAX_ATTEMPTS) return response.json();
    await sleep(seconds * 1000);
  }
}

const nearViewport = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) if (isIntersecting) target.load();
  },
  { rootMargin: "600px" },
);

class UnfurldCard extends HTMLElement {
  static observedAttributes = ["url", ...ARGUMENTS];
  #box = Object.assign(document.createElement("div"), { id: "box" });
  #version = 0; // It counts the changes of attributes, so that an outdated reply is ignored.
  #needsLoad = false;

  constructor() {
    super();
    const root = this.attachShadow({ mode: "open" });
    root.adoptedStyleSheets = [sheet];
    root.append(this.#box);
  }

  get #layout() {
    return this.getAttribute("layout") || "compact";
  }

  attributeChangedCallback(_, before, after) {
    if (before === after) return;
    this.#version++;
    this.#needsLoad = true;
    this.#box.className = this.#layout;
    this.#box.replaceChildren(this.#plainLink());
    this.connectedCallback();
  }

  connectedCallback() {
    if (this.isConnected && this.#needsLoad) nearViewport.observe(this);
  }

  disconnectedCallback() {
    nearViewport.unobserve(this);
  }

  /** Fetches the card now, without waiting until it is near the viewport. */
  async load() {
    nearViewport.unobserve(this);
    this.#needsLoad = false;
    const [url, version] = [this.getAttribute("url"), this.#version];
    if (!url) return;
    const options = new URLSearchParams({ format: "json", ...(key && { key }) });
    for (const name of ARGUMENTS) {
      const value = name === "layout" ? this.#layout : this.getAttribute(name);
      if (value) options.set(name, value);
    }
    const html = await fetchCard(url, String(options)).catch((error) => {
      // A browser hides the reply of a farm that sends no CORS headers, and reports a TypeError.
      const reason = (error instanceof TypeError && SETTINGS.corsAdvice) || error.message;
      console.warn(`unfurld has no card for ${url}: ${reason}`);
    });
    if (version !== this.#version) return;
    if (html) this.show(html);
    else this.#box.className = "failed";
    this.dispatchEvent(new Event(html ? "load" : "error"));
  }

  /** Shows the `html` of a reply from /1/card. */
  show(html) {
    const card = parseCard(html);
    const hadFocus = this.matches(":focus-within");
    enablePlayButton(card);
    this.#box.replaceChildren(card);
    // Tabbing to the plain link scrolls it into view, and so causes this very replacement.
    if (hadFocus) card.querySelector("a").focus({ preventScroll: true });
  }

  /** It shows the element's own children if it has any, and otherwise a link to the URL. */
  #plainLink() {
    const url = this.getAttribute("url") ?? "";
    const [wrapper, slot, link] = ["div", "slot", "a"].map((tag) => document.createElement(tag));
    link.textContent = url;
    if (/^https?:\/\//i.test(url)) link.href = url;
    slot.addEventListener("slotchange", () => (link.hidden = slot.assignedElements().length > 0));
    wrapper.id = "link";
    wrapper.append(slot, link);
    return wrapper;
  }
}

function upgradeLegacyElements() {
  for (const old of document.querySelectorAll(LEGACY_ELEMENTS)) {
    // An editor would save our element into its document.
    if (old.isContentEditable || old.closest("unfurld-card")) continue;
    const card = document.createElement("unfurld-card");
    const link = old.href ? old : old.querySelector("a[href]");
    const theme = old.dataset.cardTheme;
    card.setAttribute("url", old.getAttribute("url") ?? link.href);
    // The layout is fixed now, so that the space is reserved. Editors use <oembed> for players.
    const isLarge = old.localName === "oembed" || old.dataset.cardType === "article-full";
    card.setAttribute("layout", isLarge ? "large" : "compact");
    if (/^(light|dark)$/.test(theme)) card.setAttribute("theme", theme);
    old.replaceWith(card);
    // The old element is kept, because an editor that starts later reads its data from the page.
    // One with a link is shown until the card comes, and if the card fails.
    if (!link) old.slot = "none";
    card.append(old);
  }
}

if (!customElements.get("unfurld-card")) {
  customElements.define("unfurld-card", UnfurldCard);
  // The observer also runs while the page is parsed, so an old element is replaced before it is drawn.
  new MutationObserver(upgradeLegacyElements).observe(document, { childList: true, subtree: true });
  upgradeLegacyElements();
}
