// A shared worker that serves all of the playground's tabs from as few /1/live streams as it can.
// A browser opens only six HTTP/1.1 connections to a host, so six streams would block every request.

const EVENTS = ["added", "changed", "removed", "ready", "failing", "recovered"];

const subscriptions = new Map(); // It maps each tab's port to the `{url, key}` that it watches.
const abortControllers = new Map(); // It maps each API key to the controller of its streams.

function connect(port) {
  port.onmessage = async ({ data }) => {
    // A tab holds its lock until it ends, so this waits for that. The message that names the lock
    // has no URL, so it then removes the tab's subscription.
    if (data.lock) await navigator.locks.request(data.lock, () => {});
    setSubscription(port, data);
  };
}

function setSubscription(port, { url, key, maxBatchUrls }) {
  const before = subscriptions.get(port);
  if (url) subscriptions.set(port, { url, key });
  else subscriptions.delete(port);
  const changed = [before, subscriptions.get(port)].filter(Boolean);
  for (const each of new Set(changed.map(({ key }) => key))) reopenStreams(each, maxBatchUrls);
}

/** A new stream begins with the full state of each URL, so a tab misses nothing by this. */
function reopenStreams(key, maxBatchUrls) {
  abortControllers.get(key)?.abort();
  const controller = new AbortController();
  abortControllers.set(key, controller);
  const watching = [...subscriptions.values()].filter((each) => each.key === key);
  const urls = [...new Set(watching.map(({ url }) => url))];
  while (urls.length) openStream(urls.splice(0, maxBatchUrls), key, controller.signal);
}

function openStream(urls, key, signal) {
  if (signal.aborted) return;
  const query = new URLSearchParams([...urls.map((url) => ["urls", url]), ["key", key]]);
  // Only a scheduled refresh shows whether robots.txt allows them, so one is asked for at once.
  query.set("refresh_now", "true");
  const address = `../1/live?${query}`;
  const send = (name, data = {}) => {
    for (const [port, wanted] of subscriptions) {
      const isForTab = data.url ? data.url === wanted.url : urls.includes(wanted.url);
      if (isForTab && wanted.key === key) port.postMessage({ url: wanted.url, name, data });
    }
  };
  const stream = new EventSource(address);
  signal.addEventListener("abort", () => stream.close());
  for (const name of EVENTS) stream.addEventListener(name, ({ data }) => send(name, JSON.parse(data)));
  stream.onerror = async () => {
    send("reconnecting");
    if (stream.readyState !== EventSource.CLOSED) return;
    const { message, retryAfter } = await readRefusal(address);
    if (signal.aborted) return;
    if (retryAfter) setTimeout(openStream, retryAfter * 1000, urls, key, signal);
    else send("stopped", { message });
  };
}

/** EventSource hides the error reply, so the request is repeated to read it. */
async function readRefusal(address) {
  try {
    const response = await fetch(address);
    if (!response.ok) {
      const retryAfter = Number(response.headers.get("Retry-After"));
      return { message: (await response.json()).error_message, retryAfter };
    }
    await response.body.cancel();
  } catch {
    // The reply was not the farm's, so the farm may be restarting behind a proxy.
  }
  return { retryAfter: 2 };
}

if ("onconnect" in self) self.onconnect = ({ ports }) => connect(ports[0]);
else connect(self);
