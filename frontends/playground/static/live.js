// Subscribes to the server-sent events of /1/live, and shows them in a log.

import { apiUrl, callApi } from "./api.js";
import { bidiText, byId, el, fill } from "./dom.js";
import { currentTime, formatDuration, plural } from "./format.js";

const PATH = "1/live";
const MAX_EVENTS = 30;
const MODES = { tail: "tailing the store", poll: "polling the store" };

/** Calls `onUpdate` with the endpoint's whole reply as `{fields}`, or with `{failure}`. */
export function subscribe(url, endpoint, onUpdate) {
  const params = { url, endpoint };
  const stream = new EventSource(apiUrl(PATH, params));
  const abortController = new AbortController();
  const on = (name, handle) =>
    stream.addEventListener(name, ({ data }) => handle(JSON.parse(data)));
  let fields, schedule;
  const update = (name, text, state) => {
    logEvent(name, text);
    onUpdate(state);
  };

  fill(byId("events"));
  showConnection("waiting", "Connecting");
  on("ready", ({ mode, interval }) => {
    schedule = `Fetched every ${formatDuration(interval)}, ${MODES[mode]}`;
    showConnection("open", schedule);
  });
  on("failing", ({ cause }) => {
    const text =
      cause === "robots" ? "The site's robots.txt forbids refreshes" : `Refreshes fail: ${cause}`;
    showConnection("waiting", text);
    logEvent("failing", text);
  });
  on("recovered", () => {
    showConnection("open", schedule);
    logEvent("recovered", "Refreshes work again");
  });
  on("added", (event) => {
    fields = event.fields;
    update("added", fields.title ?? url, { fields });
  });
  on("changed", (event) => {
    fields = applyDiff(fields, event);
    update("changed", describeDiff(event), { fields });
  });
  on("removed", ({ error }) => update("removed", error.message, { failure: error }));
  stream.onerror = async () => {
    if (stream.readyState !== EventSource.CLOSED) return showConnection("waiting", "Reconnecting");
    showConnection("closed", "Stopped");
    // EventSource hides the error reply, so the request is repeated to read it.
    const { failure } = await callApi(PATH, params, abortController.signal);
    showConnection("closed", `Stopped: ${failure.message}`);
  };
  return {
    endpoint,
    isClosed: () => stream.readyState === EventSource.CLOSED,
    stop() {
      stream.close();
      abortController.abort();
    },
  };
}

function applyDiff(old, { fields, cleared = [], entries }) {
  const next = { ...old, ...fields };
  for (const name of cleared) delete next[name];
  if (entries) {
    const { added = [], changed = [], removed = [], order } = entries;
    const entriesById = new Map(
      [...old.entries, ...added, ...changed].map((entry) => [entry.id, entry]),
    );
    for (const id of removed) entriesById.delete(id);
    next.entries = order ? order.map((id) => entriesById.get(id)) : [...entriesById.values()];
  }
  return next;
}

function describeDiff({ fields = {}, cleared = [], entries = {} }) {
  const counts = ["added", "changed", "removed"]
    .filter((verb) => entries[verb]?.length)
    .map((verb) => `${plural(entries[verb].length, "entry", "entries")} ${verb}`);
  return [...Object.keys(fields), ...cleared, ...counts].join(", ") || "the order of entries";
}

function showConnection(state, text) {
  fill(byId("connection"), text).className = state;
}

function logEvent(name, text) {
  const events = byId("events");
  events.prepend(
    el(
      "li",
      el("time.muted", currentTime("medium")),
      el(`code.tag.${name}`, name),
      bidiText("span", text),
    ),
  );
  events.children[MAX_EVENTS]?.remove();
}
