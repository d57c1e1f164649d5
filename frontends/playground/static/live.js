// Listens to /1/live, and keeps a list of what it said.

import { address, call } from "./api.js";
import { byId, el, fill, prose } from "./dom.js";
import { clock, count, duration } from "./format.js";

const PATH = "1/live";
const EVENTS_KEPT = 30;
const MODES = { tail: "tailing the store", poll: "polling the store" };

/** Calls `onUpdate` with the endpoint's whole answer as `{fields}`, or with `{failure}`. */
export function listen(url, endpoint, onUpdate) {
  const values = { url, endpoint };
  const stream = new EventSource(address(PATH, values));
  const stopping = new AbortController();
  const on = (name, handle) =>
    stream.addEventListener(name, ({ data }) => handle(JSON.parse(data)));
  let fields;
  const update = (name, text, state) => {
    log(name, text);
    onUpdate(state);
  };

  fill(byId("events"));
  connection("waiting", "Connecting");
  on("ready", ({ mode, interval }) =>
    connection("open", `Fetched every ${duration(interval)}, ${MODES[mode]}`),
  );
  on("added", (event) => {
    fields = event.fields;
    update("added", fields.title ?? url, { fields });
  });
  on("changed", (event) => {
    fields = patched(fields, event);
    update("changed", describe(event), { fields });
  });
  on("removed", ({ error }) => update("removed", error.message, { failure: error }));
  stream.onerror = async () => {
    if (stream.readyState !== EventSource.CLOSED) return connection("waiting", "Reconnecting");
    connection("closed", "Stopped");
    // EventSource does not say why it was refused.
    const { failure } = await call(PATH, values, stopping.signal);
    connection("closed", `Stopped: ${failure.message}`);
  };
  return {
    endpoint,
    refused: () => stream.readyState === EventSource.CLOSED,
    stop() {
      stream.close();
      stopping.abort();
    },
  };
}

function patched(old, { fields, cleared = [], entries }) {
  const next = { ...old, ...fields };
  for (const name of cleared) delete next[name];
  if (entries) {
    const { added = [], changed = [], removed = [], order } = entries;
    const known = new Map([...old.entries, ...added, ...changed].map((entry) => [entry.id, entry]));
    for (const id of removed) known.delete(id);
    next.entries = order ? order.map((id) => known.get(id)) : [...known.values()];
  }
  return next;
}

function describe({ fields = {}, cleared = [], entries = {} }) {
  const tallies = ["added", "changed", "removed"]
    .filter((verb) => entries[verb]?.length)
    .map((verb) => `${count(entries[verb].length, "entry", "entries")} ${verb}`);
  return [...Object.keys(fields), ...cleared, ...tallies].join(", ") || "the order of entries";
}

function connection(state, text) {
  fill(byId("connection"), text).className = state;
}

function log(name, text) {
  const events = byId("events");
  events.prepend(
    el("li", el("time.muted", clock("medium")), el(`code.tag.${name}`, name), prose("span", text)),
  );
  events.children[EVENTS_KEPT]?.remove();
}
