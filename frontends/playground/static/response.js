// Each endpoint's JSON, and the curl line that gets it.

import { farm, PATHS } from "./api.js";
import { byId, el, fill, set, skeleton } from "./dom.js";
import { query } from "./format.js";

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.e+-]*|true|false|null)/;

const endpoints = Object.keys(PATHS);
const tabs = endpoints.map((name, index) =>
  set(el("button", name), { id: `tab-${name}`, role: "tab", onclick: () => select(index) }),
);
let selected = 0;
let lookup;
let waitingFor;

export function showResponse(latest) {
  lookup = latest;
  return select(selected);
}

async function select(index) {
  selected = index;
  tabs.forEach((tab, at) =>
    set(tab, { ariaSelected: at === index, tabIndex: at === index ? 0 : -1 }),
  );
  byId("answer").setAttribute("aria-labelledby", tabs[index].id);
  byId("curl").textContent = curl(PATHS[endpoints[index]], lookup.url);
  const answer = lookup.answer(endpoints[index]);
  if (answer === waitingFor) return;
  waitingFor = answer;
  fill(byId("json"), skeleton(7));
  const { body, failure } = await answer;
  if (answer !== waitingFor) return;
  fill(byId("json"), body ? highlight(body) : el("span.muted", failure.message));
}

function curl(path, url) {
  const target = new URL(`${path}?${query({ url })}`, location).href.replaceAll("'", "%27");
  return `curl '${target}'${farm.keyed ? ' -G --data-urlencode "key=$API_KEY"' : ""}`;
}

function highlight(value) {
  const kind = (token) => (token.endsWith(":") ? "name" : token[0] === '"' ? "string" : "literal");
  // One block for each line, so that a long one can wrap under its own indent.
  return JSON.stringify(value, null, 2)
    .split("\n")
    .map((line) => {
      const pieces = `${line}\n`.split(TOKEN);
      const node = el(
        "span.line",
        pieces.map((piece, at) => (at % 2 ? el(`span.${kind(piece)}`, piece) : piece)),
      );
      node.style.setProperty("--indent", `${line.search(/\S/) + 2}ch`);
      return node;
    });
}

fill(byId("tabs"), tabs).onkeydown = (event) => {
  const to = { ArrowLeft: selected - 1, ArrowRight: selected + 1, Home: 0, End: -1 }[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  select((to + tabs.length) % tabs.length);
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
