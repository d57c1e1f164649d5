// An explanation from /1/explain: in one line, and in full.

import { el, link, prose } from "./dom.js";
import { count, day, duration, milliseconds, names } from "./format.js";

const row = (name, ...values) => el("div", el("dt", name), el("dd", ...values));
const part = (heading, ...children) => el("section", el("h3", heading), ...children);
const tier = ({ source }) => (source === "origin" ? "the origin" : `the ${source} tier`);

export function summary(why) {
  const { failure, hops } = why;
  const time = why.milliseconds != null && el("span", milliseconds(why.milliseconds));
  if (failure) {
    const status = failure.status ? `${failure.status} Failed` : "No answer";
    return [el("span.status.bad", status), time];
  }
  return [
    el("span.status", "200 OK"),
    el("span", `From ${tier(why)}`),
    time,
    hops.length > 0 && el("span", count(hops.length, "redirect", "redirects")),
  ];
}

export function reasons(why, card, article) {
  if (why.failure) return failure(why);
  return [route(why), fields(why.rules, card, article), timings(why)];
}

function failure({ failure: { cause, status, message } }) {
  const rows = [
    cause && row("Cause", el("code.tag", cause)),
    status && row("API status", String(status)),
    row("Message", message),
  ];
  return part("Failure", el("dl.facts", rows));
}

function route(why) {
  const asked = why.original_url;
  const stop = (label, url) => el("li", el("span.muted", label), link(url));
  return part(
    "Route",
    el(
      "ol.route",
      stop("Asked for", asked),
      why.target !== asked && stop("Fetched as", why.target),
      why.hops.map((hop) => stop("Redirected to", hop)),
    ),
    el(
      "dl.facts",
      row("Answered by", tier(why)),
      row("Read as", why.kind, why.from_provider && ", with a provider's reply"),
      row("Fetched", why.age_seconds ? `${duration(why.age_seconds)} ago` : "just now"),
      row("Fresh", why.fresh_seconds ? `for ${duration(why.fresh_seconds)}` : "no longer"),
    ),
  );
}

function fields(rules, card, article) {
  // Rules go by the record's names for its fields, which are not all the endpoints' names.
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
      authors: names(article.authors),
      published: day(article.published),
    },
  };
  const rows = Object.entries(rules).flatMap(([depth, found]) =>
    Object.entries(found).map(([field, rule]) => {
      const value = values[depth][field];
      return el(
        "tr",
        el("th", depth === "article" && el("span.muted", "article "), field.replaceAll("_", " ")),
        el("td", el("code.tag", rule)),
        prose("td.value", typeof value === "string" && value.slice(0, 200)),
      );
    }),
  );
  const none = el("p.muted", "The page says nothing about itself that a rule could use.");
  return part("The rule behind each field", rows.length ? el("table", el("tbody", rows)) : none);
}

function timings(why) {
  const stages = Object.entries(why.timings);
  const longest = Math.max(why.milliseconds, ...Object.values(why.timings));
  const bar = (name, ms) => {
    const length = el("span");
    length.style.width = `${(100 * ms) / longest}%`;
    return row(name, el("span.bar", length), el("span", milliseconds(ms)));
  };
  return part(
    "Timings",
    el("dl.timings", bar("request", why.milliseconds)),
    stages.length > 0 &&
      el("p.note", why.source === "origin" ? "In the worker" : "When it was fetched"),
    el(
      "dl.timings.stages",
      stages.map(([name, ms]) => bar(name, ms)),
    ),
  );
}
