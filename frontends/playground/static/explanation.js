// Renders the reply of /1/explain, as a one-line summary and as the Why panel.

import { bidiText, el, link } from "./dom.js";
import { formatDuration, formatMs, plural } from "./format.js";

const MAX_UNFOLDED_LENGTH = 240;

const row = (name, ...values) => el("div", el("dt", name), el("dd", ...values));
const section = (heading, ...children) => el("section", el("h3", heading), ...children);
const tier = ({ source }) => (source === "origin" ? "the origin" : `the ${source} tier`);

export function explanationSummary(explanation, wasForced) {
  const { failure, hops = [], milliseconds, source } = explanation;
  const failed = failure?.status ? `${failure.status} Failed` : "No answer";
  return [
    failure ? el("span.status.error", failed) : el("span.status", "200 OK"),
    source && el("span", `From ${tier(explanation)}`),
    milliseconds != null && el("span", formatMs(milliseconds)),
    hops.length > 0 && el("span", plural(hops.length, "redirect", "redirects")),
    wasForced && source && source !== "origin" && el("span", "Not fetched again, because it was just refreshed"),
  ];
}

export function explanationDetails(explanation) {
  const { failure, original_url } = explanation;
  // A request that was refused, as for its key, has no route.
  if (failure) return [original_url && section("Route", route(explanation)), failureSection(failure)];
  return [
    section("Route", route(explanation), facts(explanation)),
    el("div", rulesSection(explanation), rejectedSection(explanation.rejected)),
    timingsSection(explanation),
  ];
}

function failureSection({ cause, status, message }) {
  const rows = [
    cause && row("Cause", el("code.tag", cause)),
    status && row("API status", String(status)),
    row("Message", message),
  ];
  return section("Failure", el("dl.facts", rows));
}

function route({ original_url, target, hops, failure }) {
  const step = (label, url) => el("li", el("span.muted", label), link(url));
  return el(
    failure ? "ol.route.failed" : "ol.route",
    step("Asked for", original_url),
    target && target !== original_url && step("Fetched as", target),
    hops.map((hop) => step("Redirected to", hop)),
  );
}

function facts(explanation) {
  const { kind, from_provider, age_seconds, fresh_seconds, timings } = explanation;
  return el(
    "dl.facts",
    row("Answered by", tier(explanation)),
    row("Read as", kind, from_provider && ", with a provider's reply"),
    "render" in timings && row("Rendered", "in a browser"),
    row("Fetched", age_seconds ? `${formatDuration(age_seconds)} ago` : "just now"),
    row("Fresh", fresh_seconds ? `for ${formatDuration(fresh_seconds)}` : "no longer"),
  );
}

function rulesSection({ rules, values }) {
  const repeatsCard = (field) =>
    rules.article[field] === rules.card[field] && values.article[field] === values.card[field];
  const rows = Object.entries(rules).flatMap(([depth, found]) =>
    Object.entries(found)
      .filter(([field]) => depth === "card" || !repeatsCard(field))
      .map(([field, rule]) =>
        fieldRow([depth === "article" && el("span.muted", "article "), field], rule, values[depth][field]),
      ),
  );
  const none = el("p.muted", "The page says nothing about itself that a rule could use.");
  return section("The rule behind each field", rows.length ? el("table", el("tbody", rows)) : none);
}

function rejectedSection(rejected) {
  const rows = rejected.map(({ field, rule, value, reason }) =>
    fieldRow([field], rule, value, el("p.reason", reason)),
  );
  return rows.length > 0 && section("Rejected candidates", el("table.rejected", el("tbody", rows)));
}

function fieldRow(name, rule, value, note) {
  return el("tr", el("th", name), el("td", el("code.tag", rule)), el("td.value", longText(value), note));
}

/** A very long value is folded, and opens to its full length. */
function longText(text) {
  if (text.length <= MAX_UNFOLDED_LENGTH) return bidiText("p", text);
  const start = el("span", `${text.slice(0, MAX_UNFOLDED_LENGTH / 2)}…`);
  return el("details", bidiText("summary", start), bidiText("p", text));
}

function timingsSection(explanation) {
  const stages = Object.entries(explanation.timings);
  const longest = Math.max(explanation.milliseconds, ...Object.values(explanation.timings));
  const bar = (name, ms) => {
    const length = el("span");
    length.style.width = `${(100 * ms) / longest}%`;
    return row(name, el("span.bar", length), el("span", formatMs(ms)));
  };
  return section(
    "Timings",
    el("dl.timings", bar("request", explanation.milliseconds)),
    stages.length > 0 &&
      el("p.note", explanation.source === "origin" ? "In the worker" : "When it was fetched"),
    el(
      "dl.timings.stages",
      stages.map(([name, ms]) => bar(name, ms)),
    ),
  );
}
