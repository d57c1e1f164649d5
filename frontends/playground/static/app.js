// The playground's entry point. It handles the form, the browser history and the page's state.

import { apiKey, farm, lookUp, PATHS } from "./api.js";
import { byId, el, fill, link, set, skeleton, webUrl } from "./dom.js";
import { explanationDetails, explanationSummary } from "./explanation.js";
import { failureCard } from "./failure.js";
import { currentTime, formatDuration, queryString } from "./format.js";
import { follow } from "./live.js";
import { onOptionsChange, readOptions, writeOptions } from "./options.js";
import { showPlaceholder, showPreview } from "./preview.js";
import { showResponse } from "./response.js";
import { showSnippet, SNIPPETS } from "./snippet.js";
import { Tabs } from "./tabs.js";

let url = "";
let params; // These are the arguments of the lookup that is shown or awaited.
let result; // It is missing while the user waits for a lookup.
let abortController; // It aborts the lookup in progress.
let hasUnreadChange = false; // A live event came while the user waited for a lookup.
let ignoreChangesUntil = 0;
const refreshedAt = new Map(); // It maps each URL to the time of its latest Refresh.

const responseTabs = new Tabs(byId("tabs"), byId("response-body"), Object.keys(PATHS), onTab);
const snippetTabs = new Tabs(byId("snippet-tabs"), byId("snippet-body"), Object.keys(SNIPPETS), onTab);

const isKeyMissing = () => farm.needsKey && !apiKey();
const isLive = () => byId("live").ariaChecked === "true";
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function setPageState(state) {
  document.body.dataset.state = state;
  byId("preview").ariaBusy = state === "loading";
}

function abortLookup() {
  abortController?.abort();
  abortController = new AbortController();
  return abortController.signal;
}

function openUrl(newUrl) {
  byId("url").value = newUrl;
  url = byId("url").value.trim();
  follow("");
  for (const sample of byId("samples").children) sample.ariaCurrent = sample.title === url && !!url;
  if (!url) {
    abortLookup();
    byId("url").focus();
    return setPageState("empty");
  }
  showPlaceholder();
  fill(byId("message-url"), link(url));
  fill(byId("message-time"), currentTime("short"));
  fill(byId("why"), skeleton(3));
  unfurl(false);
}

async function unfurl(force) {
  const signal = abortLookup();
  params = { url, ...readOptions(), ...(force && { force }) };
  result = undefined;
  setPageState("loading");
  showTabPanels();
  if (force) await waitForForceInterval(signal);
  fill(byId("summary"), el("span.status.busy", force ? "Refreshing" : "Unfurling"));
  showResult(await lookUp(params, signal));
  if (force) refreshedAt.set(url, performance.now());
  if (isKeyMissing() || result.explanation.failure?.cause === "wrong_key") byId("key").select();
  follow(isLive() ? url : "", showLiveChange);
  if (hasUnreadChange) showLiveChange();
}

/** The farm would answer an earlier `force=true` from its cache, so the request is held back. */
async function waitForForceInterval(signal) {
  const interval = farm.forceIntervalSeconds;
  const allowedAt = (refreshedAt.get(url) ?? -Infinity) + interval * 1000;
  for (let left; (left = allowedAt - performance.now()) > 0; signal.throwIfAborted()) {
    fill(
      byId("summary"),
      el("span.status.busy", `Refreshing in ${formatDuration(left / 1000)}`),
      el("span", `A URL is refreshed at most once in ${formatDuration(interval)}`),
    );
    await sleep(left % 1000 || 1000);
  }
}

/** An event only prompts a lookup, so that the panels still come from one reply. */
async function showLiveChange() {
  hasUnreadChange = !result;
  if (hasUnreadChange || performance.now() < ignoreChangesUntil) return;
  const signal = abortLookup();
  const { force: _, ...unforced } = params;
  const latest = await lookUp(unforced, signal);
  const { failure, source } = latest.explanation;
  if (failure?.cause === "rate_limited") {
    await sleep(failure.retry_after * 1000);
    return signal.aborted || showLiveChange();
  }
  // With no cache, this lookup's own fetch can cause an event, and the two would never end.
  if (source === "origin") ignoreChangesUntil = performance.now() + 1000;
  // The event may be about what is shown already, whose summary then names the right tier.
  if (content(latest) === content(result)) return;
  params = unforced;
  showResult(latest);
}

const content = ({ replies: { explain: _, ...others } }) =>
  JSON.stringify(others, (name, value) => (name === "cache_age" ? undefined : value));

function showResult(latest) {
  result = latest;
  const { explanation, replies } = result;
  const { failure } = explanation;
  setPageState(failure ? "failed" : "shown");
  fill(byId("summary"), explanationSummary(explanation, params.force));
  fill(byId("why"), explanationDetails(explanation));
  if (failure) showPlaceholder(failureCard(isKeyMissing() ? { cause: "no_key" } : failure));
  else showPreview(replies, params);
  showTabPanels();
}

function showTabPanels() {
  showResponse(responseTabs.selected, params, result);
  showSnippet(snippetTabs.selected, params, result?.replies.card);
}

function onTab() {
  showTabPanels();
  updateAddress();
}

/** The address may be shared or kept in history, so it holds no key and no password. */
function addressFor(target) {
  const query = queryString({
    ...(target && { url: target.replace(/^([a-z]+:\/\/)[^/?#]*@/i, "$1") }),
    ...readOptions(),
    ...(!responseTabs.isDefault && { tab: responseTabs.selected }),
    ...(!snippetTabs.isDefault && { snippet: snippetTabs.selected }),
    ...(isLive() && { live: true }),
  });
  return query ? `?${query}` : location.pathname;
}

function updateAddress() {
  history.replaceState(null, "", addressFor(url));
}

function navigate(newUrl) {
  if (addressFor(newUrl) !== location.search) history.pushState(null, "", addressFor(newUrl));
  openUrl(newUrl);
}

function openFromLocation() {
  const query = new URLSearchParams(location.search);
  writeOptions(query);
  responseTabs.select(query.get("tab"));
  snippetTabs.select(query.get("snippet"));
  byId("live").ariaChecked = query.get("live") === "true";
  openUrl(query.get("url") ?? "");
  updateAddress();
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
  toggle.ariaChecked = !isLive();
  updateAddress();
  follow(isLive() ? url : "", showLiveChange);
};
onOptionsChange(() => {
  updateAddress();
  if (url) unfurl(false);
});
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
