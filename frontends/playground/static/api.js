// Calls to the farm. The key goes into these requests and nowhere else.

import { byId } from "./dom.js";
import { query } from "./format.js";

export const farm = JSON.parse(document.body.dataset.farm);

export const PATHS = {
  oembed: "1/oembed",
  extract: "1/extract",
  preview: "1/preview",
  objectify: "2/objectify",
  explain: "1/explain",
};

const RETRIES = 4;
const LONGEST_WAIT_SECONDS = 2;
const CAUSES = { 401: "wrong_key", 403: "forbidden", 429: "rate_limited", 503: "unavailable" };

export function address(path, values) {
  const key = byId("key").value.trim();
  return `${path}?${query(key ? { ...values, key } : values)}`;
}

/** One look-up takes several requests, so a short wait for a key's rate limit is sat out. */
async function request(path, values, options) {
  for (let tries = 0; ; tries++) {
    const response = await fetch(address(path, values), options);
    const wait = Number(response.headers.get("Retry-After"));
    if (response.status !== 429 || wait > LONGEST_WAIT_SECONDS || tries === RETRIES)
      return response;
    await new Promise((resolve) => setTimeout(resolve, wait * 1000));
  }
}

/** Gives `{body}`, with a `failure` unless the answer was a 200. Throws only when aborted. */
export async function call(path, values, signal) {
  let response;
  try {
    response = await request(path, values, { signal, cache: "no-store" });
    const body = await response.json();
    if (response.ok) return { body };
    const { status, headers } = response;
    const retry_after = Number(headers.get("Retry-After"));
    const failure = { cause: CAUSES[status], status, message: body.error_message, retry_after };
    return { body, failure };
  } catch {
    signal.throwIfAborted();
    const message = response ? `HTTP ${response.status}, with no JSON` : "The request got no reply";
    return { failure: { cause: "no_answer", message } };
  }
}

/** The farm fetches the image, so that a page cannot send the browser anywhere. */
export async function loadImage(image, url, width, force) {
  const values = { url, width, ...(force && { force }) };
  const options = { headers: { Accept: "image/webp" }, cache: "no-cache" };
  const response = await request("1/display/resize", values, options);
  const source = URL.createObjectURL(await response.blob());
  image.src = source;
  await image.decode().finally(() => URL.revokeObjectURL(source));
}
