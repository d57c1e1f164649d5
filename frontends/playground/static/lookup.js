// The lookup of one URL. It memoises each endpoint's reply, so that the panels share requests.

import { callApi, PATHS } from "./api.js";

const FEED_KINDS = ["rss", "atom"];

export class Lookup {
  #replies = new Map();

  constructor(url, force, signal) {
    Object.assign(this, { url, signal });
    this.#replies.set("explain", callApi(PATHS.explain, { url, ...(force && { force }) }, signal));
  }

  /** Other endpoints wait for /1/explain, so that it describes the fetch and they hit the cache. */
  reply(endpoint) {
    if (!this.#replies.has(endpoint)) {
      const request = ({ failure }) =>
        failure
          ? this.#replies.get("explain")
          : callApi(PATHS[endpoint], { url: this.url }, this.signal);
      this.#replies.set(endpoint, this.#replies.get("explain").then(request));
    }
    return this.#replies.get(endpoint);
  }

  /** Returns the data for the card and the Why panel. `pushed` has replies from the live stream. */
  async read(pushed = {}) {
    const explainReply = await this.reply("explain");
    const explanation = explainReply.failure
      ? { failure: explainReply.failure }
      : explainReply.body;
    if (explanation.failure) return { explanation };
    const latest = (name) => (pushed[name] ? { body: pushed[name] } : this.reply(name));
    const [oembed, extract] = await Promise.all(["oembed", "extract"].map(latest));
    if (oembed.failure) return { explanation: { failure: oembed.failure } };
    const article = extract.failure ? {} : extract.body;
    return {
      explanation,
      oembed: oembed.body,
      article,
      feed: FEED_KINDS.includes(explanation.kind),
    };
  }
}
