// The form, the address bar, and which state the page is in.

import { farm } from "./api.js";
import { Card } from "./card.js";
import { byId, el, fill, link, set, skeleton, webUrl } from "./dom.js";
import { failureCard } from "./failure.js";
import { clock, query } from "./format.js";
import { listen } from "./live.js";
import { Lookup } from "./lookup.js";
import { showResponse } from "./response.js";
import { reasons, summary } from "./why.js";

let asking; // Aborts the look-up in hand.
let url = "";
let shown; // What `Lookup.read` last gave.
let card;
let listening;

const lacksKey = () => farm.keyed && !byId("key").value.trim();

function enter(state) {
  document.body.dataset.state = state;
  byId("preview").ariaBusy = state === "loading";
}

function begin(force) {
  asking?.abort();
  asking = new AbortController();
  const lookup = new Lookup(url, force, asking.signal);
  showResponse(lookup);
  return lookup;
}

async function open(next) {
  byId("url").value = next;
  url = byId("url").value.trim();
  card = shown = undefined;
  follow();
  fill(byId("preview"), el("div.card", skeleton(4)));
  for (const sample of byId("samples").children) sample.ariaCurrent = sample.title === url && !!url;
  if (!url) {
    asking?.abort();
    byId("url").focus();
    return enter("empty");
  }
  fill(byId("said"), link(url));
  fill(byId("sent"), clock("short"));
  fill(byId("kind"));
  fill(byId("why"), skeleton(3));
  await unfurl(false);
}

async function unfurl(force) {
  enter("loading");
  fill(byId("summary"), el("span.status.busy", force ? "Refreshing" : "Unfurling"));
  const result = await begin(force).read();
  card = undefined;
  show(result, force);
  if (lacksKey() || result.why.failure?.cause === "wrong_key") byId("key").select();
  follow();
}

function show(result, force) {
  shown = result;
  const { why, oembed, article } = result;
  enter(why.failure ? "failed" : "shown");
  fill(byId("summary"), summary(why));
  fill(byId("why"), reasons(why, oembed, article));
  fill(byId("kind"), result.feed ? "feed" : oembed?.type);
  if (why.failure) {
    card = undefined;
    return fill(byId("preview"), failureCard(lacksKey() ? { cause: "no_key" } : why.failure));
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

/** Make the stream match the switch and the URL on show. */
function follow() {
  const wanted = Boolean(shown) && byId("live").ariaChecked === "true";
  byId("updates").hidden = !wanted;
  // The card is oEmbed's, but only extract has a feed's entries.
  const endpoint = shown?.feed ? "extract" : "oembed";
  const suits = listening?.endpoint === endpoint || shown?.why.failure;
  if (wanted && listening && suits && !listening.refused()) return;
  listening?.stop();
  listening = wanted ? listen(url, endpoint, update) : undefined;
}

async function update({ fields, failure }) {
  const lookup = begin(false);
  if (failure) return show({ why: { failure } });
  show(await lookup.read({ [listening.endpoint]: fields }));
  follow();
}

function go(next) {
  // An address gets shared and remembered, so a password in the URL stays out of it.
  const search = `?${query({ url: next.replace(/^([a-z]+:\/\/)[^/?#]*@/i, "$1") })}`;
  if (search !== location.search) history.pushState(null, "", search);
  open(next);
}

function openAddress() {
  const asked = new URLSearchParams(location.search).get("url");
  history.replaceState(null, "", asked ? `?${query({ url: asked })}` : location.pathname);
  open(asked ?? "");
}

function sampleButton(sample, _, all) {
  const { host, pathname, search } = webUrl(sample) ?? { host: "", pathname: sample, search: "" };
  const oneSite = all.every((other) => webUrl(other)?.host === host);
  const label = (oneSite ? "" : host) + pathname + search;
  return set(el("button", label), { title: sample, onclick: () => go(sample) });
}

byId("ask").onsubmit = (event) => {
  event.preventDefault();
  go(byId("url").value.trim());
};
byId("refresh").onclick = () => unfurl(true);
byId("live").onclick = ({ currentTarget: toggle }) => {
  toggle.ariaChecked = toggle.ariaChecked !== "true";
  follow();
};
addEventListener("popstate", openAddress);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  byId("url").select();
});
// A look-up that another has replaced ends by being aborted.
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.name === "AbortError") event.preventDefault();
});

byId("samples").append(...farm.samples.map(sampleButton));
byId("samples").hidden = !farm.samples.length;
if (farm.keyed) {
  byId("key-field").hidden = false;
  try {
    byId("key").value = sessionStorage.getItem("key") ?? "";
    byId("key").oninput = () => sessionStorage.setItem("key", byId("key").value);
  } catch {
    // Storage is switched off, so the key lasts only until a reload.
  }
}
openAddress();
