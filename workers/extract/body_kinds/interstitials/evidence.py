"""What the detectors of interstitials share: a page's titles, and how its visitor came to it."""

import re
from functools import cached_property
from urllib.parse import unquote

from unfurld.urls import web_url
from unfurld.workers.extract.body_kinds.outline import Outline
from unfurld.workers.extract.dom import Element, attribute
from unfurld.workers.extract.fields.site_names import is_home_page, is_site_name, split_title
from unfurld.workers.extract.links import REFERRER_ARGUMENT, is_same_site, query_arguments
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import words

_RETURN_ARGUMENT = re.compile(
    r"next|continue|dest(?:ination)?|go_?to|done|(?:back|callback|target|origin(?:al)?)_?ur[li]"
    r"|ret(?:urn|path|url)\w*|redir\w*|\w+_redirect",
    re.IGNORECASE,
)
_NAMING_ATTRIBUTES = ("id", "class", "name", "action", "href")


class Evidence:
    def __init__(self, outline: Outline) -> None:
        self.outline, self.page = outline, outline.page
        self.text = outline.text.lower()
        self.address = host_and_path(self.page.url)

    @cached_property
    def titles(self) -> list[str]:
        page = self.page
        # On a page with Open Graph metadata, a suspicious heading is not evidence.
        heading = "" if page.has_open_graph else self.outline.heading
        return title_parts(page.title_tag, page.first_meta("og:title") or "", heading)

    def has_title(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.fullmatch, self.titles))

    def has_head_title(self, pattern: re.Pattern[str]) -> bool:
        """Leave out the heading, which may belong to a banner on top of real content."""
        titles = title_parts(self.page.title_tag, self.page.first_meta("og:title") or "")
        return any(map(pattern.fullmatch, titles))

    @cached_property
    def is_untitled(self) -> bool:
        title = self.page.title_tag
        return not title or title.lower() in self.address or is_site_name(self.page, title)

    @cached_property
    def is_noindex(self) -> bool:
        return "noindex" in (self.page.first_meta("robots") or "").lower()

    @cached_property
    def has_text_fields(self) -> bool:
        types = (attribute(field, "type").lower() for field in self.outline.fields)
        return any(kind not in ("checkbox", "radio") for kind in types)

    @cached_property
    def has_posted_form(self) -> bool:
        return bool(self.outline.buttons and self.page.tree.select_one("form[method=post i]"))

    @cached_property
    def is_posted_choice(self) -> bool:
        """The page has two or three buttons that answer the server, and no other control."""
        return (
            1 < len(self.outline.buttons) < 4 and not self.outline.fields and self.has_posted_form
        )

    @cached_property
    def is_detour(self) -> bool:
        """The site itself redirected here, from a page with another name."""
        earlier = (
            url for url in self.page.document.redirected_from if is_same_site(url, self.page.url)
        )
        return any(_last_segment(url) != _last_segment(self.page.url) for url in earlier)

    @cached_property
    def holds_requested_url(self) -> bool:
        """The site redirected here, and this page keeps the first URL in order to return to it."""
        return bool(self._earlier) and any(
            self.is_requested_url(url)
            for name, url in self._urls_held
            if self.has_posted_form or not REFERRER_ARGUMENT.fullmatch(name)
        )

    def is_requested_url(self, reference: str) -> bool:
        url = web_url(self.page.url, reference)
        return bool(url and _page_key(url) in self._earlier)

    @cached_property
    def _earlier(self) -> set[str]:
        return set(map(_page_key, self.page.document.redirected_from)) - {_page_key(self.page.url)}

    @cached_property
    def has_return_url(self) -> bool:
        by_name = any(_RETURN_ARGUMENT.fullmatch(name) for name, _ in self._urls_held)
        return by_name or self.holds_requested_url

    @cached_property
    def title_repeats_url(self) -> bool:
        """The title has the words of the URL's last segment, so it is this very page's title."""
        slug = [word for word in words(_last_segment(self.page.url)) if len(word) > 3]
        if not slug or is_home_page(self.page) or self.is_noindex or self.has_return_url:
            return False
        title = set(words(self.page.title_tag[:400]))
        return 2 * sum(word in title for word in slug) > len(slug)

    def was_sent_to(self, address: re.Pattern[str]) -> bool:
        """Tell whether the URL matches, and is a detour from the page that was asked for."""
        if not address.search(self.address):
            return False
        # A shortener may lead to any page, and a page that has moved keeps its name.
        return self.has_return_url or any(
            is_same_site(url, self.page.url) and not address.search(host_and_path(url))
            for url in self.page.document.redirected_from
        )

    @cached_property
    def _urls_held(self) -> list[tuple[str, str]]:
        """The arguments of the query and of the forms whose values are URLs or paths."""
        hidden = self.page.tree.select("input[type=hidden]")[:50]
        fields = [(attribute(tag, "name"), attribute(tag, "value")) for tag in hidden]
        arguments = query_arguments(self.page.url) + fields
        return [(name, value) for name, value in arguments if value.startswith(("/", "http"))]


def title_parts(*titles: str) -> list[str]:
    parts = (part for title in titles if len(title) < 120 for part in split_title(title)[::2])
    return [part.lower().strip(" .…!?:¡¿。！？") for part in parts if part]


def host_and_path(url: str) -> str:
    return url.partition("//")[2].partition("?")[0].lower()


def _page_key(url: str) -> str:
    return unquote(host_and_path(url)).rstrip("/")


def _last_segment(url: str) -> str:
    return _page_key(url).rpartition("/")[2]


def markup_names(element: Element) -> str:
    """Developers name their elements in English, whatever the language of the page."""
    return " ".join(attribute(element, name)[:200] for name in _NAMING_ATTRIBUTES).lower()


def own_title(page: Page) -> str | None:
    """Return the title that the head declares for this very page, and not for the whole site."""
    title = page.first_meta("og:title", "twitter:title")
    if title and not is_home_page(page) and is_site_name(page, split_title(title[:400])[0]):
        return None
    return title
