// Waits until the DOM changes or the time is up, and describes the page. It runs in an isolated
// world, where the page's scripts cannot replace the functions that it calls.
async (waitMs, maxChars) => {
  const BATCH_MS = 5; // Frameworks set the title a moment after they draw.
  const EVERYTHING = { subtree: true, childList: true, characterData: true, attributes: true };
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  // track_timers.js runs in the page's own world, and says yes by cancelling the event.
  const ask = (name) => !dispatchEvent(new Event(`unfurld:${name}`, { cancelable: true }));

  function startWatching() {
    const watch = { changed: true, wake() {}, shadowRoots: new WeakSet() };
    const onChange = () => {
      watch.changed = true;
      if (document.readyState !== "loading") watch.wake();
    };
    watch.observer = new MutationObserver(onChange);
    watch.observer.observe(document, EVERYTHING);
    document.addEventListener("readystatechange", onChange);
    return watch;
  }

  // Returns the open shadow roots. A new one causes no mutation record, so we must search for it.
  function watchShadowRoots(watch) {
    const trees = [document];
    for (const tree of trees) {
      for (const { shadowRoot } of tree.querySelectorAll("*")) {
        if (!shadowRoot) continue;
        trees.push(shadowRoot);
        if (watch.shadowRoots.has(shadowRoot)) continue;
        watch.shadowRoots.add(shadowRoot);
        watch.observer.observe(shadowRoot, EVERYTHING);
        watch.changed = true;
      }
    }
    return trees.slice(1);
  }

  // Serialises the flat tree, which is what a reader sees: a shadow root takes the place of its
  // host's children, and the nodes that are assigned to a slot take the place of the slot.
  function flatHtml(root, shadowRoots) {
    const composed = new Set(); // For these elements, `outerHTML` would give the wrong children.
    for (const shadowRoot of shadowRoots) {
      for (let node of [shadowRoot.host, ...shadowRoot.querySelectorAll("slot")]) {
        for (; node && !composed.has(node); node = node.parentElement) composed.add(node);
      }
    }
    if (!composed.size) return root.outerHTML;
    // A copy in a document without a window loads nothing, and runs no component's constructor.
    const inert = document.implementation.createHTMLDocument();

    function serialise(node) {
      if (node.nodeType === Node.TEXT_NODE) {
        return node.data.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
      }
      if (!composed.has(node)) return node.outerHTML ?? "";
      if (node instanceof HTMLSlotElement && node.getRootNode() !== document) {
        const assigned = node.assignedNodes();
        return Array.from(assigned.length ? assigned : node.childNodes, serialise).join("");
      }
      const tags = inert.importNode(node).outerHTML;
      const end = tags.lastIndexOf("</");
      const children = Array.from((node.shadowRoot ?? node).childNodes, serialise).join("");
      return tags.slice(0, end) + children + tags.slice(end);
    }
    return serialise(root);
  }

  // The key is a symbol, because an element's id also shows as a global variable of that name.
  const watch = (globalThis[Symbol.for("watch")] ??= startWatching());
  if (!watch.changed || document.readyState === "loading") {
    await Promise.race([sleep(waitMs), new Promise((resolve) => (watch.wake = resolve))]);
  }
  if (watch.changed) await sleep(BATCH_MS);
  const shadowRoots = watchShadowRoots(watch);
  let html = null;
  if (watch.changed) {
    watch.changed = false;
    const root = document.documentElement;
    html = (root ? flatHtml(root, shadowRoots) : "").slice(0, maxChars).toWellFormed();
  }
  return {
    html,
    url: location.href,
    is_loading: document.readyState === "loading",
    has_timers: ask("timers"),
    has_intervals: ask("intervals"),
  };
};
