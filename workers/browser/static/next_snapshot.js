// Waits until the DOM changes or the time is up, and describes the page. It runs in an isolated
// world, where the page's scripts cannot replace the functions that it calls.
async (waitMs, maxChars) => {
  const BATCH_MS = 5; // Frameworks set the title a moment after they draw.
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  if (!globalThis.watch) {
    const watch = (globalThis.watch = { changed: true, wake() {} });
    const onChange = () => {
      watch.changed = true;
      if (document.readyState !== "loading") watch.wake();
    };
    const everything = { subtree: true, childList: true, characterData: true, attributes: true };
    new MutationObserver(onChange).observe(document, everything);
    document.addEventListener("readystatechange", onChange);
  }

  const { watch } = globalThis;
  if (!watch.changed || document.readyState === "loading") {
    await Promise.race([sleep(waitMs), new Promise((resolve) => (watch.wake = resolve))]);
  }
  let html = null;
  if (watch.changed) {
    await sleep(BATCH_MS);
    watch.changed = false;
    html = (document.documentElement?.outerHTML ?? "").slice(0, maxChars).toWellFormed();
  }
  return {
    html,
    url: location.href,
    is_loading: document.readyState === "loading",
    has_timers: !dispatchEvent(new Event("unfurld:timers", { cancelable: true })),
  };
};
