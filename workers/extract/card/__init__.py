"""Extracts a page's card, from its head alone if that is enough."""

from msgspec.structs import replace

from unfurld.records import Card
from unfurld.workers.extract.body_kinds.body_check import check_body
from unfurld.workers.extract.body_kinds.client_redirects import may_redirect
from unfurld.workers.extract.body_kinds.interstitials import may_be_interstitial
from unfurld.workers.extract.body_kinds.shells import EMPTY_MOUNT_POINT, drop_shell_placeholders
from unfurld.workers.extract.card.bylines import may_have_byline
from unfurld.workers.extract.card.fields import read_fields, read_head_fields
from unfurld.workers.extract.card.page import (
    CUT,
    CardPage,
    excerpt,
    has_marker,
    marker,
    without_long_code,
)
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.extract.dom import Tree
from unfurld.workers.extract.fields.framework_defaults import drop_defaults
from unfurld.workers.extract.fields.site_names import is_home_page
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.parser import parse
from unfurld.workers.extract.rules import try_read

_MAX_TAGS = 16_000  # Cards are parsed on the event loop, so this limits what hostile nesting costs.
_SMALL_PAGE_END_TAGS = 300


def read_head(document: Document) -> Extraction:
    """Read a page that was cut where `HEAD_END` first matches. This may set `needs_body`."""
    page = Page(document, _parse(document, without_long_code(document.body) + marker(CUT)))
    drop_defaults(page)
    result = read_head_fields(page)
    if result.needs_body:
        return result
    is_enough = _is_own_card(page, result) and has_marker(page, CUT)
    result.needs_body = not is_enough or _may_hide_page(page)
    result.needs_byline = may_have_byline(page, result.card)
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
        _check_body(page, result)
    elif not result.card.description and EMPTY_MOUNT_POINT.search(document.body):
        result.is_shell = read_body_kind(document).is_shell
    if result.hides_content and not result.interstitial:
        # A plain `Page` offers no paragraphs or images, so only the meta tags are read.
        head = _read_fields(Page(document, page.tree))
        result.card, result.candidates = head.card, head.candidates
    if result.is_shell:
        drop_shell_placeholders(page, result)
        result.is_shell = not _is_own_card(page, result)  # A whole card needs no browser.
    return result


def read_body_kind(document: Document) -> Extraction:
    """Tell whether the body is a shell or an interstitial, even if the head makes a whole card."""
    result, body = Extraction(card=Card()), document.body
    if body.count(b"</") < _SMALL_PAGE_END_TAGS or EMPTY_MOUNT_POINT.search(body):
        _check_body(Page(document, _parse(document, body)), result)
    return result


def _check_body(page: Page, result: Extraction) -> None:
    def check_its_body(page: Page) -> None:
        check_body(page, result)

    try_read(check_its_body, page, None)


def _is_own_card(page: Page, result: Extraction) -> bool:
    """Shells and error pages often carry the site's general card, whose title is its name."""
    is_general = result.card.title == result.card.site_name and not is_home_page(page)
    return is_complete(result) and not is_general


def _read_fields(page: Page) -> Extraction:
    drop_defaults(page)
    return read_fields(page)


def is_complete(result: Extraction) -> bool:
    return bool(result.card.title and result.card.description and result.candidates)


def _parse(document: Document, markup: bytes) -> Tree:
    """Scripting is on, so that a card never comes from a notice or a redirect in `<noscript>`."""
    return parse(replace(document, body=markup), scripting=True, max_tags=_MAX_TAGS)


def _may_hide_page(page: Page) -> bool:
    return try_read(may_be_interstitial, page, False) or try_read(may_redirect, page, False)
