// The Response panel, which shows one endpoint's JSON and the curl command that gets it.

import { farm, PATHS } from "./api.js";
import { fillCopyable } from "./copy.js";
import { el, skeleton } from "./dom.js";
import { queryString } from "./format.js";

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*":?|-?\d[\d.e+-]*|true|false|null)/;

/** `result` is missing while the lookup is under way. */
export function showResponse(endpoint, params, result) {
  const body = result?.replies[endpoint];
  const message = result?.explanation.failure?.message;
  fillCopyable("curl", curlCommand(PATHS[endpoint], params));
  fillCopyable("json", body && highlight(body), result ? el("span.muted", message) : skeleton(7));
}

function curlCommand(path, params) {
  const target = new URL(`${path}?${queryString(params)}`, location).href.replaceAll("'", "%27");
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
