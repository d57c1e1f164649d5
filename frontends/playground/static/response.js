// The Response panel, which has a tab for each endpoint with its JSON and its curl command.

import { farm, PATHS } from "./api.js";
import { byId, el, fill, set, skeleton } from "./dom.js";
import { queryString } from "./format.js";

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.e+-]*|true|false|null)/;

const endpoints = Object.keys(PATHS);
const tabs = endpoints.map((name, index) =>
  set(el("button", name), { id: `tab-${name}`, role: "tab", onclick: () => selectTab(index) }),
);
let selected = 0;
let lookup;
let latestReply;

export function showResponse(latest) {
  lookup = latest;
  return selectTab(selected);
}

async function selectTab(index) {
  selected = index;
  tabs.forEach((tab, position) =>
    set(tab, { ariaSelected: position === index, tabIndex: position === index ? 0 : -1 }),
  );
  byId("response-body").setAttribute("aria-labelledby", tabs[index].id);
  byId("curl").textContent = curlCommand(PATHS[endpoints[index]], lookup.url);
  const reply = lookup.reply(endpoints[index]);
  if (reply === latestReply) return;
  latestReply = reply;
  fill(byId("json"), skeleton(7));
  const { body, failure } = await reply;
  if (reply !== latestReply) return;
  fill(byId("json"), body ? highlight(body) : el("span.muted", failure.message));
}

function curlCommand(path, url) {
  const target = new URL(`${path}?${queryString({ url })}`, location).href.replaceAll("'", "%27");
  return `curl '${target}'${farm.needsKey ? ' -G --data-urlencode "key=$API_KEY"' : ""}`;
}

function highlight(value) {
  const kind = (token) => (token.endsWith(":") ? "name" : token[0] === '"' ? "string" : "literal");
  // Each line is a block of its own, so that a long one wraps with a hanging indent.
  return JSON.stringify(value, null, 2)
    .split("\n")
    .map((line) => {
      const tokens = `${line}\n`.split(TOKEN);
      const node = el(
        "span.line",
        tokens.map((text, position) => (position % 2 ? el(`span.${kind(text)}`, text) : text)),
      );
      node.style.setProperty("--indent", `${line.search(/\S/) + 2}ch`);
      return node;
    });
}

fill(byId("tabs"), tabs).onkeydown = (event) => {
  const to = { ArrowLeft: selected - 1, ArrowRight: selected + 1, Home: 0, End: -1 }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  selectTab((to + tabs.length) % tabs.length);
  tabs[selected].focus();
};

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
