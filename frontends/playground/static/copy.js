// The Copy buttons. Each one names, in `data-copies`, the element whose text it copies.

import { byId, fill } from "./dom.js";

/** Fills an element that has a Copy button, which is disabled while there is nothing to copy. */
export function fillCopyable(id, content, placeholder) {
  fill(byId(id), content ?? placeholder);
  document.querySelector(`[data-copies="${id}"]`).disabled = !content;
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.onclick = async () => {
    const source = byId(button.dataset.copies);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // There is no clipboard over plain HTTP, except on localhost.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}
