// One URL, and what the farm has said about it so far.

import { call, PATHS } from "./api.js";

const FEEDS = ["rss", "atom"];

export class Lookup {
  #answers = new Map();

  constructor(url, force, signal) {
    Object.assign(this, { url, signal });
    this.#answers.set("explain", call(PATHS.explain, { url, ...(force && { force }) }, signal));
  }

  /** The others wait for the explanation, so that it tells of the real fetch and they share it. */
  answer(endpoint) {
    if (!this.#answers.has(endpoint)) {
      const ask = ({ failure }) =>
        failure
          ? this.#answers.get("explain")
          : call(PATHS[endpoint], { url: this.url }, this.signal);
      this.#answers.set(endpoint, this.#answers.get("explain").then(ask));
    }
    return this.#answers.get(endpoint);
  }

  /** All that the card and the reasons are drawn from. What was `pushed` needs no request. */
  async read(pushed = {}) {
    const explained = await this.answer("explain");
    const why = explained.failure ? { failure: explained.failure } : explained.body;
    if (why.failure) return { why };
    const latest = (name) => (pushed[name] ? { body: pushed[name] } : this.answer(name));
    const [oembed, extract] = await Promise.all(["oembed", "extract"].map(latest));
    if (oembed.failure) return { why: { failure: oembed.failure } };
    const article = extract.failure ? {} : extract.body;
    return { why, oembed: oembed.body, article, feed: FEEDS.includes(why.kind) };
  }
}
