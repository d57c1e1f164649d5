// The client for the farm's API. The API key is sent with these requests and nowhere else.

import { byId } from "./dom.js";
import { queryString } from "./format.js";

export const farm = JSON.parse(document.body.dataset.farm);

export const PATHS = {
  oembed: "1/oembed",
  extract: "1/extract",
  preview: "1/preview",
  objectify: "2/objectify",
  explain: "1/explain",
};

const MAX_RETRIES = 4;
const MAX_WAIT_SECONDS = 2;
const CAUSE_BY_STATUS = {
  401: "wrong_key",
  403: "forbidden",
  429: "rate_limited",
  503: "unavailable",
};

export function apiUrl(path, params) {
  const key = byId("key").value.trim();
  return `${path}?${queryString(key ? { ...params, key } : params)}`;
}

/** Retries after a short Retry-After, because one lookup alone can exceed a low rate limit. */
async function fetchWithRetry(path, params, options) {
  for (let attempt = 0; ; attempt++) {
    const response = await fetch(apiUrl(path, params), options);
    const wait = Number(response.headers.get("Retry-After"));
    if (response.status !== 429 || wait > MAX_WAIT_SECONDS || attempt === MAX_RETRIES)
      return response;
    await new Promise((resolve) => setTimeout(resolve, wait * 1000));
  }
}

/** Returns `{body}`, plus `failure` unless the status was 200. It throws only if aborted. */
export async function callApi(path, params, signal) {
  let response;
  try {
    response = await fetchWithRetry(path, params, { signal, cache: "no-store" });
    const body = await response.json();
    if (response.ok) return { body };
    const { status, headers } = response;
    const retry_after = Number(headers.get("Retry-After"));
    const failure = {
      cause: CAUSE_BY_STATUS[status],
      status,
      message: body.error_message,
      retry_after,
    };
    return { body, failure };
  } catch {
    signal.throwIfAborted();
    const message = response ? `HTTP ${response.status}, with no JSON` : "The request got no reply";
    return { failure: { cause: "no_answer", message } };
  }
}

/** Images are proxied, so that an untrusted page cannot make the browser request any URL. */
export async function loadImage(image, url, width, force) {
  const params = { url, width, ...(force && { force }) };
  const options = { headers: { Accept: "image/webp" }, cache: "no-cache" };
  const response = await fetchWithRetry("1/display/resize", params, options);
  const objectUrl = URL.createObjectURL(await response.blob());
  image.src = objectUrl;
  await image.decode().finally(() => URL.revokeObjectURL(objectUrl));
}
