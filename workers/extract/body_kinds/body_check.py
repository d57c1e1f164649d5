"""Decides whether a page's body is its content, or an interstitial, a redirect or a shell."""

from unfurld.urls import host_of
from unfurld.workers.extract.body_kinds.client_redirects import frame_target, redirect_target
from unfurld.workers.extract.body_kinds.interstitials import detect_interstitial
from unfurld.workers.extract.body_kinds.interstitials.challenges import has_challenge_script
from unfurld.workers.extract.body_kinds.interstitials.pass_through import passes_tags_through
from unfurld.workers.extract.body_kinds.outline import Outline
from unfurld.workers.extract.body_kinds.shells import is_shell
from unfurld.workers.extract.data_types import Extraction, Interstitial
from unfurld.workers.extract.page import Page


def check_body(page: Page, result: Extraction) -> None:
    """Record the answer in `result`. The page must have been parsed whole."""
    outline = Outline(page)
    kind, target = detect_interstitial(outline), redirect_target(outline)
    if kind and not (target and _is_waiting_message(page, kind, target)):
        result.hides_content, result.is_challenge = True, kind is Interstitial.CHALLENGE
        result.interstitial = None if passes_tags_through(outline, kind) else kind
        result.is_shell = kind is Interstitial.BROWSER_NOTICE and not result.interstitial
    elif target:
        result.refresh_url = target
    elif frame := frame_target(outline):
        result.refresh_url, result.is_frame = frame, True
    else:
        result.is_shell = is_shell(outline) and not has_challenge_script(page)


def _is_waiting_message(page: Page, kind: Interstitial, target: str) -> bool:
    """A redirect may say "Please wait" or "Enable JavaScript". A challenge stays on its host."""
    if kind is Interstitial.CHALLENGE:
        return host_of(target) != host_of(page.url) and not has_challenge_script(page)
    return kind is Interstitial.BROWSER_NOTICE
