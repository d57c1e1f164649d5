// The client for the farm's API. The API key is sent to the farm and nowhere else.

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

const CAUSE_BY_STATUS = {
  400: "bad_request",
  401: "wrong_key",
  403: "forbidden",
  429: "rate_limited",
  503: "unavailable",
};

export const apiKey = () => byId("key").value.trim();

/**
 * Makes the one request from which every panel is drawn, so that the panels cannot disagree.
 * It returns the explanation, and each endpoint's reply by name. It throws only if it is aborted.
 */
export async function lookUp(params, signal) {
  const query = queryString({ ...params, replies: true, ...(apiKey() && { key: apiKey() }) });
  let response, body;
  try {
    response = await fetch(`${PATHS.explain}?${query}`, { signal, cache: "no-store" });
    body = await response.json();
  } catch {
    signal.throwIfAborted();
    const message = response ? `HTTP ${response.status}, with no JSON` : "The request got no reply";
    return { explanation: { failure: { cause: "no_answer", message } }, replies: {} };
  }
  if (response.ok) {
    const { replies, ...explanation } = body;
    return { explanation, replies: { ...replies, explain: explanation } };
  }
  // The request itself was refused, and every endpoint would refuse it in the same words.
  const failure = {
    cause: CAUSE_BY_STATUS[response.status],
    status: response.status,
    message: body.error_message,
    retry_after: Number(response.headers.get("Retry-After")),
  };
  const replies = Object.fromEntries(Object.keys(PATHS).map((name) => [name, body]));
  return { explanation: { failure }, replies };
}
