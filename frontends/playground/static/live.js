// Follows a URL's events from /1/live, and shows them as a status and a log.

import { apiKey, farm } from "./api.js";
import { bidiText, byId, el, fill } from "./dom.js";
import { currentTime, formatDuration, plural } from "./format.js";

const WORKER_URL = "playground/live-worker.js";
const MAX_EVENTS = 30;
const MODES = { tail: "tailing the store", poll: "polling the store" };

let port;
let subscription;

/** Follows `url`, or stops if it is empty. `onChange` is called when the page may have changed. */
export function follow(url, onChange) {
  byId("updates").hidden = !url;
  const key = apiKey();
  if (!url && !subscription) return;
  if (url === subscription?.url && key === subscription.key && !subscription.stopped) return;
  subscription = url ? { url, key, onChange } : undefined;
  fill(byId("events"));
  showStatus();
  tellWorker(url);
}

function tellWorker(url) {
  port ??= startWorker();
  port.postMessage({ url, key: subscription?.key ?? "", maxBatchUrls: farm.maxBatchUrls });
}

function startWorker() {
  const policy = globalThis.trustedTypes?.createPolicy("live-worker", {
    createScriptURL: () => WORKER_URL,
  });
  const url = policy?.createScriptURL("") ?? WORKER_URL;
  // Some mobile browsers have no shared workers, but they suspend background tabs anyway.
  const started = globalThis.SharedWorker ? new SharedWorker(url).port : new Worker(url);
  started.onmessage = ({ data: message }) => {
    if (message.url !== subscription?.url) return;
    HANDLERS[message.name](message.data);
    showStatus();
  };
  // A shared worker is not told when a tab closes, or when it returns from the back-forward cache.
  addEventListener("pagehide", () => tellWorker(""));
  addEventListener("pageshow", () => subscription && tellWorker(subscription.url));
  // A tab that crashes gets no `pagehide`, but its locks are released. Only secure origins have locks.
  navigator.locks?.request(crypto.randomUUID(), ({ name }) => {
    started.postMessage({ lock: name, maxBatchUrls: farm.maxBatchUrls });
    return new Promise(() => {});
  });
  return started;
}

// The state is repeated whenever the stream reopens, so an event is logged only if it is news.
const HANDLERS = {
  ready({ mode, interval }) {
    subscription.schedule = `Fetched every ${formatDuration(interval)}, ${MODES[mode]}`;
    subscription.failing = subscription.reconnecting = undefined;
  },
  added({ fields }) {
    if (!subscription.exists) logEvent("added", fields.title ?? subscription.url);
    subscription.exists = true;
    subscription.removed = undefined;
    subscription.onChange();
  },
  changed(event) {
    logEvent("changed", describeDiff(event));
    subscription.onChange();
  },
  removed({ error }) {
    if (subscription.removed !== error.message) logEvent("removed", error.message);
    subscription.exists = false;
    subscription.removed = error.message;
    subscription.onChange();
  },
  failing({ cause }) {
    subscription.failing =
      cause === "robots" ? "The site's robots.txt forbids refreshes" : `Refreshes fail: ${cause}`;
    if (subscription.loggedCause !== cause) logEvent("failing", subscription.failing);
    subscription.loggedCause = cause;
  },
  recovered() {
    subscription.failing = subscription.loggedCause = undefined;
    logEvent("recovered", "Refreshes work again");
  },
  reconnecting: () => (subscription.reconnecting = true),
  stopped: ({ message }) => (subscription.stopped = `Stopped: ${message}`),
};

/** The status and the switch are green only while the page is there and its refreshes work. */
function showStatus() {
  const { stopped, reconnecting, failing, removed, schedule } = subscription ?? {};
  const [health, text] =
    (stopped && ["bad", stopped]) ||
    (reconnecting && ["waiting", "Reconnecting"]) ||
    (failing && ["bad", failing]) ||
    (removed && ["bad", `The page fails: ${removed}`]) ||
    (schedule ? ["good", schedule] : ["waiting", "Connecting"]);
  fill(byId("connection"), text);
  byId("connection").dataset.health = byId("live").dataset.health = health;
}

function describeDiff({ fields = {}, cleared = [], entries = {} }) {
  const counts = ["added", "changed", "removed"]
    .filter((verb) => entries[verb]?.length)
    .map((verb) => `${plural(entries[verb].length, "entry", "entries")} ${verb}`);
  return [...Object.keys(fields), ...cleared, ...counts].join(", ") || "the order of entries";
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
