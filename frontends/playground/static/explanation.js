// Renders the reply of /1/explain, as a one-line summary and as the Why panel.

import { bidiText, el, link } from "./dom.js";
import { authorNames, formatDate, formatDuration, formatMs, plural } from "./format.js";

const row = (name, ...values) => el("div", el("dt", name), el("dd", ...values));
const section = (heading, ...children) => el("section", el("h3", heading), ...children);
const tier = ({ source }) => (source === "origin" ? "the origin" : `the ${source} tier`);

export function explanationSummary(explanation) {
  const { failure, hops } = explanation;
  const time = explanation.milliseconds != null && el("span", formatMs(explanation.milliseconds));
  if (failure) {
    const status = failure.status ? `${failure.status} Failed` : "No answer";
    return [el("span.status.error", status), time];
  }
  return [
    el("span.status", "200 OK"),
    el("span", `From ${tier(explanation)}`),
    time,
    hops.length > 0 && el("span", plural(hops.length, "redirect", "redirects")),
  ];
}

export function explanationDetails(explanation, card, article) {
  if (explanation.failure) return failureSection(explanation);
  return [
    redirectsSection(explanation),
    rulesSection(explanation.rules, card, article),
    timingsSection(explanation),
  ];
}

function failureSection({ failure: { cause, status, message } }) {
  const rows = [
    cause && row("Cause", el("code.tag", cause)),
    status && row("API status", String(status)),
    row("Message", message),
  ];
  return section("Failure", el("dl.facts", rows));
}

function redirectsSection(explanation) {
  const originalUrl = explanation.original_url;
  const step = (label, url) => el("li", el("span.muted", label), link(url));
  return section(
    "Route",
    el(
      "ol.route",
      step("Asked for", originalUrl),
      explanation.target !== originalUrl && step("Fetched as", explanation.target),
      explanation.hops.map((hop) => step("Redirected to", hop)),
    ),
    el(
      "dl.facts",
      row("Answered by", tier(explanation)),
      row("Read as", explanation.kind, explanation.from_provider && ", with a provider's reply"),
      row(
        "Fetched",
        explanation.age_seconds ? `${formatDuration(explanation.age_seconds)} ago` : "just now",
      ),
      row(
        "Fresh",
        explanation.fresh_seconds
          ? `for ${formatDuration(explanation.fresh_seconds)}`
          : "no longer",
      ),
    ),
  );
}

function rulesSection(rules, card, article) {
  // Rules are keyed by the record's field names, some of which differ from the endpoints' names.
  const values = {
    card: {
      ...card,
      site_name: card.provider_name,
      authors: card.author_name,
      thumbnail: card.thumbnail_url,
      embed: card.html ?? card.url,
    },
    article: {
      ...article,
      site_name: article.provider_name,
      authors: authorNames(article.authors),
      published: formatDate(article.published),
    },
  };
  const rows = Object.entries(rules).flatMap(([depth, found]) =>
    Object.entries(found).map(([field, rule]) => {
      const value = values[depth][field];
      return el(
        "tr",
        el("th", depth === "article" && el("span.muted", "article "), field.replaceAll("_", " ")),
        el("td", el("code.tag", rule)),
        bidiText("td.value", typeof value === "string" && value.slice(0, 200)),
      );
    }),
  );
  const none = el("p.muted", "The page says nothing about itself that a rule could use.");
  return section("The rule behind each field", rows.length ? el("table", el("tbody", rows)) : none);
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
