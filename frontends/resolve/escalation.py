"""Decides which pages go on from the plain fetch to a browser, and which answer the caller gets.

The plain fetch always comes first, so a bot challenge or any other error never reaches a browser.
The two answers have separate cache keys, so neither can replace the other.
"""

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved
from unfurld.metrics.names import RENDER_FALLBACKS

# These failures override the plain answer, because only the browser saw where the page leads.
_FINAL_CAUSES = Cause.INTERSTITIAL, Cause.NOT_FOUND, Cause.PRIVATE, Cause.REFUSED, Cause.ROBOTS


def needs_browser(plain: Resolved | Failure, render: bool | None) -> bool:
    """`render` is the caller's choice, or None if the page decides."""
    if render is False:
        return False
    if isinstance(plain, Failure):
        return plain.cause is Cause.NEEDS_BROWSER
    record = plain.record
    if render:
        return record.kind == "html"
    return record.is_shell or bool(
        record.article and record.article.is_shell and not record.from_provider
    )


def without_browser(plain: Resolved | Failure) -> Resolved | Failure:
    """Return the answer for `render=false`. A worker's message would advise starting browsers."""
    if isinstance(plain, Failure) and plain.cause is Cause.NEEDS_BROWSER:
        message = "The page needs a browser, and render=false forbids one"
        return Failure(plain.cause, message, hops=plain.hops)
    return plain


def in_browser(options: LookupOptions, fragment: str = "") -> LookupOptions:
    return replace(options, in_browser=True, fragment=fragment)


def is_default_answer(found: Resolved | Failure, options: LookupOptions) -> bool:
    """Whether a caller with no fragment and no `render` argument would get this very answer."""
    if options.in_browser:
        return options.render is None and not options.fragment
    return not needs_browser(found, None)


def choose_answer(
    plain: Resolved | Failure, rendered: Resolved | Failure, now: float, fallback_seconds: float
) -> Resolved | Failure:
    """If the browser failed, the plain answer stands in, and callers are told to ask again soon."""
    if (
        isinstance(rendered, Resolved)
        or rendered.cause in _FINAL_CAUSES
        or rendered.cause.is_unsafe
    ):
        return rendered
    RENDER_FALLBACKS.add()
    if isinstance(plain, Failure):
        message = f"The page needs a browser, which could not render it. {rendered.message}"
        return Failure(plain.cause, message, rendered.retry_after, plain.hops)
    return replace(
        plain,
        record=replace(plain.record, max_age=int(fallback_seconds)),
        fresh_until=min(plain.fresh_until, now + fallback_seconds),
        reuse_until=0,
    )
