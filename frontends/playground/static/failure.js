// Renders the error card, with a headline and advice for each cause of failure.

import { el } from "./dom.js";
import { formatDuration } from "./format.js";

const TEXT_BY_CAUSE = {
  bad_request: ["An option is not valid"],
  bad_url: ["That is not a URL we can fetch", "Give an http or https address."],
  no_key: ["This farm needs an API key", "Enter yours above. It stays in this tab."],
  wrong_key: ["That key was not accepted", "Check it against api.keys in the farm's settings."],
  forbidden: ["The farm refused this browser"],
  rate_limited: ["This key is over its rate limit"],
  refused: [
    "The farm may not fetch this address",
    "It keeps to public addresses and to its host lists. --allow-network opens a private range.",
  ],
  robots: ["The site's robots.txt forbids this page"],
  malware: ["A blocklist says that this URL serves malware"],
  phishing: ["A blocklist says that this URL is for phishing"],
  dns: ["There is no such host", "Check the spelling of the domain."],
  not_found: ["The page is not there", "The link is broken, or the page has been taken down."],
  private: ["The site would not let us in", "The page needs a login, or the site turns bots away."],
  wall: [
    "A wall stands in front of the page",
    "A bot check, consent form or login came back in its place.",
  ],
  needs_browser: ["The page needs a browser"],
  connect: ["The site could not be reached", "It may be down, or the port may be wrong."],
  tls: [
    "The secure connection failed",
    "The site's certificate may be expired, self-signed or for another name.",
  ],
  timeout: ["The site took too long", "It did not answer within fetch.deadline_seconds."],
  redirects: ["The redirects lead nowhere"],
  origin: ["The site answered with an error"],
  too_large: ["It is too large to read"],
  poison: ["Reading this URL crashed a worker", "The farm leaves it alone for a while."],
  overloaded: ["The farm is busy"],
  unavailable: ["The farm is not ready", "unfurld status shows whether its workers are running."],
  no_answer: ["The farm did not answer", "Check that it is still running, then press Refresh."],
};

export function failureCard({ cause, message, retry_after }) {
  const [headline, advice] = TEXT_BY_CAUSE[cause] ?? ["This URL could not be unfurled"];
  const node = el(
    cause === "no_key" ? "div.box.failure.mild" : "div.box.failure",
    el("h3", headline),
    advice && el("p", advice),
    retry_after > 0 && el("p", `Try again in ${formatDuration(retry_after)}.`),
    message && el("code", message),
  );
  node.setAttribute("role", "alert");
  return node;
}
