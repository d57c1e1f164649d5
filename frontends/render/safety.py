"""Embedly's `safe` fields, which say whether one of the operator's blocklists has the URL."""

from typing import Any

from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Card, Record, Redirects, Safety


def safety_fields(safety: Safety) -> dict[str, Any]:
    if safety in ("safe", "unchecked"):
        return {"safe": True, "safe_checked": safety == "safe"}
    message = f"This URL is on a list of {safety} sites."
    return {"safe": False, "safe_checked": True, "safe_type": safety, "safe_message": message}


def empty_if_unsafe(outcome: Resolved | Failure, url: str) -> Resolved | Failure:
    """Embedly's article endpoints answer for a listed URL with status 200 and no content."""
    if isinstance(outcome, Resolved) or not outcome.cause.is_unsafe:
        return outcome
    safety: Safety = "malware" if outcome.cause is Cause.MALWARE else "phishing"
    record = Record(url=url, kind="link", card=Card(), safety=safety)
    return Resolved(record, Redirects(), "origin", 0, 0)
