// DOM helpers. They insert strings only as text, so untrusted content cannot inject HTML.

export const byId = (id) => document.getElementById(id);

/** Creates an element, as in `el("p.note", "text", node)`. Falsy children are skipped. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

export const set = Object.assign;

/** Creates an element for text from a page, which may be written right to left. */
export const bidiText = (selector, ...children) => set(el(selector, ...children), { dir: "auto" });

/** Returns the parsed URL if it is an absolute http or https one, and otherwise null. */
export function webUrl(text) {
  try {
    const url = new URL(text);
    return /^https?:$/.test(url.protocol) ? url : null;
  } catch {
    return null;
  }
}

export function link(href, text = href) {
  const url = webUrl(href);
  if (!url) return el("span", text);
  return set(el("a", text), { href: url.href, target: "_blank", rel: "noopener noreferrer" });
}

export const skeleton = (lines) =>
  el(
    "div.skeleton",
    Array.from({ length: lines }, () => el("span")),
  );
