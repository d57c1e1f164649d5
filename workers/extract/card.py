"""Extracts a page's card, from its head alone if that is enough."""

from selectolax.lexbor import LexborHTMLParser

from unfurld.workers.extract.card_fields import read_fields
from unfurld.workers.extract.card_page import CUT, CardPage, excerpt, has_marker, marker
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.extract.framework_defaults import drop_defaults
from unfurld.workers.extract.interstitials import (
    detect_interstitial,
    has_challenge_script,
    may_be_interstitial,
)
from unfurld.workers.extract.links import meta_refresh, redirect_target
from unfurld.workers.extract.outline import Outline
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.parser import parse
from unfurld.workers.extract.rules import try_read
from unfurld.workers.extract.shells import EMPTY_MOUNT_POINT, drop_shell_placeholders, is_shell

_MAX_TAGS = 16_000  # Cards are parsed on the event loop, so this limits what hostile nesting costs.
_FEW_TAGS = 400


def read_head(document: Document) -> Extraction:
    """Read a page that was cut where `HEAD_END` first matches. This may set `needs_body`."""
    page = Page(document, _parse(document, document.body + marker(CUT)))
    result = _read_fields(page)
    result.needs_body = not (is_complete(result) and has_marker(page, CUT)) or _may_hide_page(page)
    return result


def read_card(document: Document) -> Extraction:
    """Read a whole page, because its head has no end or was not enough."""
    markup = excerpt(document.body)
    page = CardPage(document, _parse(document, markup))
    is_whole, is_suspect = markup is document.body, _may_hide_page(page)
    # Only the whole text can show that a page is an interstitial or a mere redirect.
    if not is_whole and (is_suspect or not has_marker(page, CUT)):
        page, is_whole = CardPage(document, _parse(document, document.body)), True
    result = _read_fields(page)
    if is_whole and (is_suspect or page.is_small):
        result.interstitial = try_read(detect_interstitial, page, None)
        result.refresh_url = None if result.interstitial else try_read(redirect_target, page, None)
        may_be_shell = not (result.interstitial or result.refresh_url)
        result.is_shell = may_be_shell and not is_complete(result) and _is_shell(page)
    elif not result.card.description and EMPTY_MOUNT_POINT.search(document.body):
        result.is_shell = is_drawn_by_script(document)
    if result.is_shell:
        drop_shell_placeholders(page, result)
    return result


def is_drawn_by_script(document: Document) -> bool:
    """Tell whether a whole page is a shell, whatever its head declares."""
    if document.body.count(b"<") > _FEW_TAGS and not EMPTY_MOUNT_POINT.search(document.body):
        return False
    return _is_shell(Page(document, _parse(document, document.body)))


def _is_shell(page: Page) -> bool:
    def find_shell(page: Page) -> bool:
        return is_shell(Outline(page)) and not has_challenge_script(page)

    return try_read(find_shell, page, False)


def _read_fields(page: Page) -> Extraction:
    drop_defaults(page)
    return read_fields(page)


def is_complete(result: Extraction) -> bool:
    return bool(result.card.title and result.card.description and result.candidates)


def _parse(document: Document, markup: bytes) -> LexborHTMLParser:
    """Scripting is on, so that a card never comes from a notice or a redirect in `<noscript>`."""
    return parse(
        Document(document.url, document.content_type, markup), scripting=True, max_tags=_MAX_TAGS
    )


def _may_hide_page(page: Page) -> bool:
    return try_read(may_be_interstitial, page, False) or bool(try_read(meta_refresh, page, None))
