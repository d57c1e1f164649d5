"""Rules for the site's name, and the means to recognise it in a title or a byline."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from unfurld.urls import host_of
from unfurld.workers.extract.fields.placeholders import real_value
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, meta
from unfurld.workers.extract.text import comparison_key

MAX_TITLE_CHARS = 400
_MAX_NAME_CHARS = 200
_MAX_PARTS = 15
_DIRECTION_MARK = "[\u200e\u200f]?"  # Right-to-left titles put one beside their separators.
# Each alternative starts with a literal, which lets `re` skip quickly to the next candidate.
_SPACED = (
    rf" {_DIRECTION_MARK}(?:(?:[-–—―·•»«›‹>/~*]|::|--|//|>>){_DIRECTION_MARK} |[|｜]+ ?)"
    r"|\|[|｜]* ?|｜[|｜]* ?"
)
SEPARATOR = re.compile(f"({_SPACED})")
# Chinese, Japanese, Korean and Thai titles put no spaces around their separators.
_UNSPACED_LETTER = "[\u0e00-\u0e7f\u3001-\u9fff\uac00-\ud7af\uff01-\uff9f”]"
_BARE = "(?:[-_]|[–—―－＿]{1,2})"
# Few titles need this, and it is slow to compile, so `re` compiles it when it is first used.
_ANY_SEPARATOR = (
    rf"({_SPACED}| ?[丨│‖] ?|(?<={_UNSPACED_LETTER}){_BARE}(?![-_]) ?"
    rf"|(?<![-_]){_BARE}(?={_UNSPACED_LETTER}))"
)
_HAS_UNSPACED_LETTER = re.compile(f"{_UNSPACED_LETTER}|│").search
# These words for "net", "news", "daily", "blog", "encyclopaedia" and "forum" end many sites' names.
_CJK_SITE_NAME = re.compile(
    r"\w{1,8}(?:[网網]|新[闻聞]|日[报報]|博客|百科|论坛|ニュース|뉴스|일보|신문)"
)
# These marks also occur within headlines, so they count only beside the site's declared name.
_BEFORE_NAME = re.compile(r"(?: ?[：・／]| ?: | ?[(\[（【]) ?$")
_AFTER_NAME = re.compile(r" ?：|: |[\]】] ?")

_ASCII_FORMS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "é": "e", "è": "e"})
_SITE_WORDS = "blog online news magazine magazin docs documentation wiki forum shop store".split()
_SITE_SUFFIXES = {"", *_SITE_WORDS}
_SITE_NAME_TAGS = ("og:site_name", "application-name", "twitter:site", "apple-mobile-web-app-title")
_HOME_PATH = re.compile(r"(?:[a-z]{2}(?:[-_][a-zA-Z]{2})?/?)?(?:(?:index|home)(?:\.\w+)?/?)?")


@lru_cache(maxsize=16)  # Several rules split the same few titles.
def split_title(title: str) -> tuple[str, ...]:
    """Return the title's parts at the even indexes, and its separators at the odd ones."""
    is_spaced = title.isascii() or not _HAS_UNSPACED_LETTER(title)
    parts = SEPARATOR.split(title) if is_spaced else re.split(_ANY_SEPARATOR, title)
    return tuple(parts) if len(parts) <= _MAX_PARTS else (title,)


def is_home_page(page: Page) -> bool:
    return bool(_HOME_PATH.fullmatch(page.url.split("/", 3)[-1]))


@lru_cache(maxsize=256)
def _name_key(name: str) -> str:
    key = comparison_key(name).removeprefix("www").removeprefix("the")
    return key if key.isascii() else key.translate(_ASCII_FORMS)


@lru_cache(maxsize=16)
def _host_keys(url: str) -> tuple[str, ...]:
    # A host name is ASCII, so its keys are simpler to make than those of other names.
    host = host_of(url).removeprefix("www.").replace("-", "")
    *labels, tld = [label.removeprefix("the") for label in host.split(".")[-5:]]
    return (*filter(None, labels), *["".join(labels[index:]) + tld for index in range(len(labels))])


def _matches_host(page: Page, key: str) -> bool:
    """Tell whether a name's key matches the host name, allowing a suffix such as "Blog"."""
    hosts = _host_keys(page.url)
    if not key.startswith(hosts):
        return False
    return any(key.startswith(host) and key[len(host) :] in _SITE_SUFFIXES for host in hosts)


@lru_cache(maxsize=256)
def _name_keys(name: str) -> tuple[str, ...]:
    """A declared name may include a slogan, so each of its parts is a name of the site too."""
    return tuple(map(_name_key, {name, *split_title(name)[::2]}))


def is_site_name(page: Page, name: str) -> bool:
    if page.site_name_keys is None:
        names = [page.meta[key][0] for key in _SITE_NAME_TAGS if key in page.meta]
        names += islice(_json_ld_site_names(page), 5)
        page.site_name_keys = {key for name in names for key in _name_keys(name[:_MAX_NAME_CHARS])}
    key = _name_key(name)
    return bool(key) and (key in page.site_name_keys or _matches_host(page, key))


def resembles_site_name(page: Page, name: str) -> bool:
    """Match loosely: the name is a few words that start like the site's name, or its initials."""
    if name.count(" ") >= 4:
        return False
    site = (page.first_meta("og:site_name") or "")[:_MAX_NAME_CHARS]
    key, known_keys = _name_key(name), (_name_key(site), *_host_keys(page.url))
    if name.isupper() and len(name) > 2:
        site_words = site.split()
        if name in site_words[:1] or name == "".join(word[0] for word in site_words):
            return True
    if len(key) > 2 and name.partition(" ")[0] == site:
        return True
    return any(
        len(known) > 3 and (key.startswith(known) or (len(key) > 3 and known.startswith(key)))
        for known in known_keys
        if known not in _SITE_SUFFIXES
    )


def strip_site_name(page: Page, title: str) -> str:
    parts = split_title(title)
    if len(parts) == 1:
        return _strip_declared_name(page, title)
    # A slogan may follow the name, so cut from the first part that names the site.
    for index in range(2, len(parts), 2):
        if is_site_name(page, parts[index]) or is_site_name(page, "".join(parts[index:])):
            return _without_sections(parts[: index - 1], parts[index - 1]) or title
    if is_site_name(page, parts[0]):
        # On a home page, the site name is the title and the rest is its slogan.
        return title if is_home_page(page) else "".join(parts[2:]) or title
    if _ends_with_site_name(page, parts):
        return _without_sections(parts[:-2], parts[-2]) or title
    return _strip_declared_name(page, title.strip(" |")) or title


def _ends_with_site_name(page: Page, parts: tuple[str, ...]) -> bool:
    """The last part of a title needs only a loose match, because that is where sites sign it."""
    first, separator, last = parts[0], parts[-2], parts[-1]
    # Chinese headlines have no underscores, so one of those can only come before a site's name.
    follows_underscore = separator == "_" and not last[:1].isascii()
    if len(first) > len(last) and (follows_underscore or _CJK_SITE_NAME.fullmatch(last)):
        return True
    # Headlines seldom have a bar, so after one it is enough to end like a site's name.
    if "|" in separator and 0 < last.count(" ") < 5:
        site = (page.first_meta("og:site_name") or "").strip()
        ends_with_name = len(site) > 3 and last.endswith(f" {site}")
        if ends_with_name or last.rpartition(" ")[2].lower() in _SITE_WORDS:
            return True
    return resembles_site_name(page, last)


def _without_sections(parts: tuple[str, ...], separator: str) -> str:
    """Chinese sites append sections as they do their name, with a mark that headlines lack."""
    while separator in ("_", "＿") and parts[-2:-1] == (separator,) and _is_section(parts):
        parts = parts[:-2]
    return "".join(parts).rstrip(" \u200e\u200f")


def _is_section(parts: tuple[str, ...]) -> bool:
    return len(parts[-1]) <= 8 and not parts[-1][:1].isascii()


def _strip_declared_name(page: Page, title: str) -> str:
    """Strip the name in "Site: Title", "[Site] Title", "Title (Site)" and the like."""
    site = (page.first_meta("og:site_name") or "").strip()
    if not site or site not in title:
        return title
    before, _, after = title.partition(site)
    if before in ("", "[", "【") and (mark := _AFTER_NAME.match(after)):
        return after[mark.end() :] or title
    before, _, after = title.rpartition(site)
    if after in ("", ")", "]", "）", "】") and (mark := _BEFORE_NAME.search(before)):
        # After a short label, as in "Review: Site", the name is the subject of the title.
        return before[: mark.start()] if mark.start() > len(site) else title
    return title


def _json_ld_site_names(page: Page) -> Iterator[str]:
    data = page.json_ld
    for node in data.subjects:
        if "publisher" in node:
            yield from data.texts(node, "publisher", "name")
    for node in data.of_type("website"):
        if name := data.text(node, "name"):
            yield name


def _site_name_in_title(page: Page) -> list[str]:
    parts = split_title(page.title_tag[:MAX_TITLE_CHARS])
    ends = (parts[-1], parts[0]) if len(parts) > 1 else ()
    return [part for part in ends if _matches_host(page, _name_key(part))]


def _clean(page: Page, text: str) -> str | None:
    name = real_value(text, _MAX_NAME_CHARS)
    return None if not name or "://" in name or name.startswith("@") else name


SITE_NAME = Field(
    "site_name",
    clean=_clean,
    rules=(
        meta("og:site_name"),
        Rule("json-ld:publisher", _json_ld_site_names),
        meta("application-name"),
        Rule("title", _site_name_in_title),
    ),
)
