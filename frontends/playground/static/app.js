// The playground's entry point. It handles the form, the browser history and the page's state.

import { farm } from "./api.js";
import { Card } from "./card.js";
import { byId, el, fill, link, set, skeleton, webUrl } from "./dom.js";
import { failureCard } from "./failure.js";
import { currentTime, queryString } from "./format.js";
import { subscribe } from "./live.js";
import { Lookup } from "./lookup.js";
import { showResponse } from "./response.js";
import { explanationDetails, explanationSummary } from "./explanation.js";

let abortController; // It aborts the lookup in progress.
let url = "";
let currentResult; // It holds the latest result of `Lookup.read`.
let card;
let subscription;

const isKeyMissing = () => farm.needsKey && !byId("key").value.trim();

function setPageState(state) {
  document.body.dataset.state = state;
  byId("preview").ariaBusy = state === "loading";
}

function startLookup(force) {
  abortController?.abort();
  abortController = new AbortController();
  const lookup = new Lookup(url, force, abortController.signal);
  showResponse(lookup);
  return lookup;
}

async function openUrl(newUrl) {
  byId("url").value = newUrl;
  url = byId("url").value.trim();
  card = currentResult = undefined;
  syncLiveStream();
  fill(byId("preview"), el("div.card", skeleton(4)));
  for (const sample of byId("samples").children) sample.ariaCurrent = sample.title === url && !!url;
  if (!url) {
    abortController?.abort();
    byId("url").focus();
    return setPageState("empty");
  }
  fill(byId("message-url"), link(url));
  fill(byId("message-time"), currentTime("short"));
  fill(byId("kind"));
  fill(byId("why"), skeleton(3));
  await unfurl(false);
}

async function unfurl(force) {
  setPageState("loading");
  fill(byId("summary"), el("span.status.busy", force ? "Refreshing" : "Unfurling"));
  const result = await startLookup(force).read();
  card = undefined;
  showResult(result, force);
  if (isKeyMissing() || result.explanation.failure?.cause === "wrong_key") byId("key").select();
  syncLiveStream();
}

function showResult(result, force) {
  currentResult = result;
  const { explanation, oembed, article } = result;
  setPageState(explanation.failure ? "failed" : "shown");
  fill(byId("summary"), explanationSummary(explanation));
  fill(byId("why"), explanationDetails(explanation, oembed, article));
  fill(byId("kind"), result.feed ? "feed" : oembed?.type);
  if (explanation.failure) {
    card = undefined;
    return fill(
      byId("preview"),
      failureCard(isKeyMissing() ? { cause: "no_key" } : explanation.failure),
    );
  }
  if (!card) {
    card = new Card(force);
    fill(byId("preview"), card.node);
  }
  const { favicon_url, published, entries, title, description } = article;
  card.show({
    ...oembed,
    favicon_url,
    published,
    entries,
    ...(result.feed && entries && { title, description }),
  });
}

/** Starts or stops the live stream, so that it matches the Live switch and the current URL. */
function syncLiveStream() {
  const isLive = Boolean(currentResult) && byId("live").ariaChecked === "true";
  byId("updates").hidden = !isLive;
  // The card is built from oEmbed, but a feed's entries come only from extract.
  const endpoint = currentResult?.feed ? "extract" : "oembed";
  const canReuse = subscription?.endpoint === endpoint || currentResult?.explanation.failure;
  if (isLive && subscription && canReuse && !subscription.isClosed()) return;
  subscription?.stop();
  subscription = isLive ? subscribe(url, endpoint, onLiveUpdate) : undefined;
}

async function onLiveUpdate({ fields, failure }) {
  const lookup = startLookup(false);
  if (failure) return showResult({ explanation: { failure } });
  showResult(await lookup.read({ [subscription.endpoint]: fields }));
  syncLiveStream();
}

function navigate(newUrl) {
  // The page's address may be shared or kept in history, so any password is removed from it.
  const search = `?${queryString({ url: newUrl.replace(/^([a-z]+:\/\/)[^/?#]*@/i, "$1") })}`;
  if (search !== location.search) history.pushState(null, "", search);
  openUrl(newUrl);
}

function openFromLocation() {
  const urlParam = new URLSearchParams(location.search).get("url");
  history.replaceState(
    null,
    "",
    urlParam ? `?${queryString({ url: urlParam })}` : location.pathname,
  );
  openUrl(urlParam ?? "");
}

function sampleButton(sample, _, all) {
  const { host, pathname, search } = webUrl(sample) ?? { host: "", pathname: sample, search: "" };
  const oneSite = all.every((other) => webUrl(other)?.host === host);
  const label = (oneSite ? "" : host) + pathname + search;
  return set(el("button", label), { title: sample, onclick: () => navigate(sample) });
}

byId("lookup-form").onsubmit = (event) => {
  event.preventDefault();
  navigate(byId("url").value.trim());
};
byId("refresh").onclick = () => unfurl(true);
byId("live").onclick = ({ currentTarget: toggle }) => {
  toggle.ariaChecked = toggle.ariaChecked !== "true";
  syncLiveStream();
};
addEventListener("popstate", openFromLocation);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byId("url").select();
});
// A lookup is aborted when a newer one replaces it, which is not an error.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") event.preventDefault();
});

byId("samples").append(...farm.samples.map(sampleButton));
byId("samples").hidden = !farm.samples.length;
if (farm.needsKey) {
  byId("key-field").hidden = false;
  try {
    byId("key").value = sessionStorage.getItem("key") ?? "";
    byId("key").oninput = () => sessionStorage.setItem("key", byId("key").value);
  } catch {
    // Storage is disabled, so the key lasts only until the page is reloaded.
  }
}
openFromLocation();
