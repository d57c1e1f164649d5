// Every node is made here, and a string only ever becomes text.

export const byId = (id) => document.getElementById(id);

/** `el("p.note", "text", node)`. Children that are false, null or empty are left out. */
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

/** A page's own words, which may run right to left. */
export const prose = (selector, ...children) => set(el(selector, ...children), { dir: "auto" });

/** The URL, if it is an absolute http or https one. */
export function webUrl(text) {
  try {
    const url = new URL(text);
    return /^https?:$/.test(url.protocol) ? url : null;
  } catch {
    return null;
  }
}

export function link(address, text = address) {
  const url = webUrl(address);
  if (!url) return el("span", text);
  return set(el("a", text), { href: url.href, target: "_blank", rel: "noopener noreferrer" });
}

export const skeleton = (lines) =>
  el(
    "div.skeleton",
    Array.from({ length: lines }, () => el("span")),
  );
