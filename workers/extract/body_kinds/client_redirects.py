"""Finds where a page leads if it has no content of its own, and only sends its visitor on.

It may do so by a meta refresh, by a script, by a notice of leaving the site, or by a frame.
"""

import re
from base64 import b64decode
from contextlib import suppress
from urllib.parse import unquote

from unfurld.urls import WEB_SCHEMES, split_target, web_url
from unfurld.workers.extract.body_kinds.interstitials.evidence import own_title
from unfurld.workers.extract.body_kinds.outline import SHORT, TINY, Outline
from unfurld.workers.extract.body_kinds.script_redirects import script_navigations
from unfurld.workers.extract.dom import Element, attribute, children
from unfurld.workers.extract.links import (
    REFERRER_ARGUMENT,
    is_same_site,
    meta_refresh,
    query_arguments,
)
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import parse_pixels

_REDIRECT_TITLE = re.compile(r"redirect|moved|weiterleit|forwarding", re.IGNORECASE)
_LEAVING = re.compile(
    r"you(?: are|['’]re) (?:now |about to )?(?:leav|being (?:redirected|(?:sent|taken) (?:on )?to))"
    r"|about to leave|redirect(?:ing\b| notice)|external (?:link|site) (?:warning|notice)"
    r"|sie verlassen|weitergeleitet|vous (?:quittez|allez quitter|allez être redirigé)"
    r"|est[áa]s? saliendo|está saindo|stai (?:lasciando|uscendo)|вы (?:покидаете|переходите)"
    r"|即将(?:离开|跳转)|即將離開|外部サイト[にへ]移動",
    re.IGNORECASE,
)
_URL_IN_QUERY = re.compile(r"[?=]https?(?::|%3A)", re.IGNORECASE)
# An archive or a checker has a URL in its path too, so the segment before it must mean "leave".
_URL_IN_PATH = re.compile(
    r"/(?:out(?:going|bound)?|go(?:to)?|away|jump|redir(?:ect)?|link|exit|leav(?:e|ing)|external)"
    r"/((?:https?(?::|%3A)|aHR0c).*)",
    re.IGNORECASE,
)
_MAX_OTHER_LINKS = 3

_PLAYER_OR_FILE = re.compile(
    r"[/.](?:embed|player|widgets?)\b|\.(?:pdf|mp[34]|webm|jpe?g|png|gif|svg)(?:[?#]|$)", re.I
)
_PLAYER_PERMISSION = re.compile(r"autoplay|encrypted-media|picture-in-picture")
_FULL_HEIGHT = re.compile(r"height\s*+:\s*+100(?:%|d?vh)", re.IGNORECASE)
_FRAME_SIZE = re.compile(r"\s*+(\d{0,5}+)[\d.]*+\s*+([%*]?)")
_WINDOW_PIXELS = 1000
_MAX_FRAME_PAGE_CHARS = 20


def may_redirect(page: Page) -> bool:
    """Check only the head and the URL, to decide cheaply whether to parse the whole page."""
    url = page.url
    has_url_in_path = url.count("http") > 1 and _URL_IN_PATH.search(url)
    return bool(meta_refresh(page) or has_url_in_path or ("?" in url and _URL_IN_QUERY.search(url)))


def redirect_target(outline: Outline) -> str | None:
    page = outline.page
    title = own_title(page) if page.has_open_graph else None
    is_shared = title is not None and not _REDIRECT_TITLE.search(title)
    # A page that exists for sharing has its own tags, and they are the intended card.
    if not is_shared and (url := _refresh_target(page)):
        return url
    if not outline.is_complete:
        return None
    return (None if is_shared else _script_target(outline)) or _notice_target(outline)


def frame_target(outline: Outline) -> str | None:
    """Return the URL of the frame that is all that the page shows."""
    page = outline.page
    if not outline.is_complete or len(outline.text) > _MAX_FRAME_PAGE_CHARS or outline.heading:
        return None
    if page.has_open_graph and own_title(page):
        return None
    if frameset := page.tree.select_one("frameset"):
        frame = _largest_frame(frameset)
    else:
        frame = outline.media[0] if len(outline.media) == 1 and not outline.fields else None
    url = _other_page(page, attribute(frame, "src")) if frame else None
    if not (frame and url) or _PLAYER_OR_FILE.search(url):
        return None
    return url if frame.tag == "frame" or _fills_window(page, frame, url) else None


def _other_page(page: Page, reference: str) -> str | None:
    url = page.resolve(reference)
    return url if url and split_target(url).url != split_target(page.url).url else None


def _refresh_target(page: Page) -> str | None:
    if not (found := meta_refresh(page)):
        return None
    delay, url = found
    return url if len(page.body_text) < (2000 if delay <= 1 else 2 * TINY) else None


def _script_target(outline: Outline) -> str | None:
    if len(outline.text) >= 2 * TINY:
        return None
    page, possible = outline.page, []
    for reference, is_certain in script_navigations(page):
        if url := _other_page(page, reference):
            if is_certain:
                return url
            possible.append(url)
    if len(set(possible)) != 1 or is_same_site(possible[0], page.url):
        return None
    if len(outline.text) >= TINY or outline.heading or outline.media or outline.fields:
        return None
    # A condition does not matter if both of its branches, or the page's only link, lead there too.
    links = [_other_page(page, attribute(link, "href")) for link in outline.links[:2]]
    has_two_branches = len(possible) > 1 and not (outline.text or outline.buttons or links)
    return possible[0] if has_two_branches or links == possible[:1] else None


def _notice_target(outline: Outline) -> str | None:
    """A notice of leaving a site is short, and its one real link is the URL within its own."""
    page = outline.page
    if len(outline.text) > SHORT * 0.75 or not (outline.links or outline.buttons):
        return None
    if any(attribute(field, "type") != "checkbox" for field in outline.fields):
        return None  # A form for sharing or checking a URL has one in its query too.
    references = [attribute(link, "href") for link in outline.links[:20]]
    references += [attribute(form, "action") for form in page.find_all("form")[:3]]
    if "?" not in page.url and not any("//" in reference for reference in references):
        return None
    says_so = bool(_LEAVING.search(f"{page.title_tag} {outline.text[:TINY]}"))
    # A single picture may be a warning sign.
    has_media = [tag.tag for tag in outline.media] not in ([], ["img"])
    if not says_so and (has_media or (page.has_open_graph and own_title(page))):
        return None
    links = set(filter(None, (_other_page(page, reference) for reference in references)))
    # A report on a URL has it in its query too, but it also has a table of findings.
    if not says_so and page.tree.select_one("th, td + td") and outline.heading:
        return None
    for url in _urls_within(page.url):
        is_offered = url in links or (says_so and url.rstrip("/") in outline.text)
        if is_offered and _is_external(page, url) and len(links - {url}) <= _MAX_OTHER_LINKS:
            return url
    external = [url for url in links if _is_external(page, url)]
    is_notice = says_so and len(outline.text) < 2 * TINY and not page.has_open_graph
    return external[0] if is_notice and len(external) == 1 else None


def _is_external(page: Page, url: str) -> bool:
    return url.split("/")[2] != page.url.split("/")[2]


def _urls_within(url: str) -> list[str]:
    arguments = query_arguments(url)
    values = [value for name, value in arguments if not REFERRER_ARGUMENT.fullmatch(name)]
    values.append(unquote(url.partition("?")[2]))  # Some sites make the URL the whole query.
    values += map(unquote, _URL_IN_PATH.findall(url))
    urls = (
        web_url(url, value)
        for value in map(_from_base64, values)
        if value.lower().startswith(WEB_SCHEMES)
    )
    return list(filter(None, urls))


def _from_base64(value: str) -> str:
    if value.startswith("aHR0c"):  # This is how "http" starts in base64.
        with suppress(ValueError):  # Sites use both the standard alphabet and the URL-safe one.
            return b64decode(value.replace("-", "+").replace("_", "/") + "==").decode()
    return value


def _largest_frame(frameset: Element, depth: int = 3) -> Element | None:
    """The largest frame holds the content, and the others hold menus and banners."""
    sizes = max(attribute(frameset, "rows"), attribute(frameset, "cols"), key=len).split(",")[:10]
    frames = [tag for tag in children(frameset) if tag.tag in ("frame", "frameset")]
    pairs = list(zip(map(_frame_pixels, sizes), frames, strict=False))
    if not pairs:
        return None
    rest = _WINDOW_PIXELS - sum(pixels or 0 for pixels, _ in pairs)
    _, largest = max(pairs, key=lambda pair: rest if pair[0] is None else pair[0])
    if largest.tag == "frame":
        return largest
    return _largest_frame(largest, depth - 1) if depth else None


def _frame_pixels(size: str) -> int | None:
    """Estimate a size such as "20%" or "150". None stands for "*", which takes what is left."""
    match = _FRAME_SIZE.match(size)
    if not match or not match[1] or match[2] == "*":
        return None
    return int(match[1]) * _WINDOW_PIXELS // 100 if match[2] else int(match[1])


def _fills_window(page: Page, frame: Element, url: str) -> bool:
    """An embedded player or map has a fixed size, or it asks for the permissions of a player."""
    if frame.tag != "iframe" or _PLAYER_PERMISSION.search(attribute(frame, "allow")):
        return False
    if (parse_pixels(attribute(frame, "width")) or _WINDOW_PIXELS) < _WINDOW_PIXELS * 0.9:
        return False
    if is_same_site(url, page.url):
        return True
    styles = attribute(frame, "style") + "".join(tag.text for tag in page.find_all("style")[:3])
    is_full = attribute(frame, "height") == "100%" or _FULL_HEIGHT.search(styles)
    return bool(is_full) and "allowfullscreen" not in frame.attrs
