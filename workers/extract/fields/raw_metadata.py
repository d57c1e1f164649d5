"""Lists a page's tags without ranking them, because `/2/objectify` and `/1/extract` show them."""

import re
from itertools import islice
from typing import Any

from unfurld.workers.extract.dom import (
    Element,
    attribute,
    visible_text,
)
from unfurld.workers.extract.links import oembed_url
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import one_line, parse_pixels

_MAX_ITEMS = 30
_MAX_LINKS = 2000
_META_TEXTS = (
    "author description generator medium video_type audio_type audio_title audio_artist audio_album"
).split()
_META_SIZES = "video_width video_height image_width image_height".split()
_META_LINKS = "icon apple-touch-icon shortlink canonical video_src image_src audio_src".split()
_OPEN_GRAPH = frozenset(
    "title type site_name description url image image_width image_height latitude longitude"
    " street_address locality region postal_code country_name email phone_number fax_number upc"
    " isbn".split()
)
_XFN = frozenset(
    "me contact acquaintance friend met co-worker colleague co-resident neighbor child parent"
    " sibling spouse kin muse crush date sweetheart".split()
)
_APP_TAG = re.compile(
    r"al:(?P<ai>ios|iphone|ipad|android|web):(?P<ai_key>url|app_name|app_store_id|package|class)"
    r"|twitter:app:(?P<twitter_key>url|name|id):(?P<twitter>iphone|ipad|googleplay)"
)
_APP_URL = re.compile(r"(android|ios)-app://([^/]+)/?(.*)")
_UNSAFE_SCHEME = re.compile(r"(?:javascript|vbscript|data|file|blob):", re.IGNORECASE)


def drop_empty(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value or value == 0}


def meta_tags(page: Page) -> dict[str, Any]:
    alternates = page.links.get("alternate", [])
    feeds = [link for link in alternates if re.search("rss|atom", link.attr("type") or "")]
    keywords = (page.first_meta("keywords") or "").split(",", _MAX_ITEMS)
    terms = (one_line(keyword, 100) for keyword in keywords)
    content_type = page.first_meta("content-type") or page.document.content_type
    searches = page.links.get("search", [])[:_MAX_ITEMS]
    oembed = oembed_url(page)
    return drop_empty(
        {
            "content_type": one_line(content_type, 200),
            "title": one_line(page.first_meta("title")) or page.title_tag,
            "keywords": list(islice(filter(None, terms), _MAX_ITEMS)),
            "rss": _first_url(page, feeds),
            "oembeds": [oembed] if oembed else [],
            "shortcut_icon": _first_url(page, page.links.get("shortcut", [])),
            "open_search": [_search_link(page, tag) for tag in searches],
        }
        | {name: one_line(page.first_meta(name)) for name in _META_TEXTS}
        | {name: parse_pixels(page.first_meta(name)) for name in _META_SIZES}
        | {
            name.replace("-", "_"): _first_url(page, page.links.get(name, []))
            or page.resolve(page.first_meta(name))
            for name in _META_LINKS
        }
    )


def open_graph(page: Page) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, (content, *_) in page.meta.items():
        name = key[3:].replace(":", "_").replace("-", "_")
        if key.startswith("og:") and name in _OPEN_GRAPH:
            if name in ("url", "image"):
                fields[name] = page.resolve(content)
            else:
                fields[name] = (parse_pixels if name.startswith("image_") else one_line)(content)
    return drop_empty(fields)


def microformats(page: Page) -> dict[str, Any]:
    tags: dict[str, str] = {}
    xfn: dict[str, list[dict[str, str]]] = {}
    authors = []
    for link in page.tree.select("a[rel]")[:_MAX_LINKS]:
        for relation in set(attribute(link, "rel").lower().split()[:8]):
            if relation not in ("tag", "author") and relation not in _XFN:
                continue
            href, text = page.resolve(attribute(link, "href")), visible_text(link, 200)
            if href and relation == "tag" and text and len(tags) < _MAX_ITEMS:
                tags.setdefault(text, href)
            elif href and relation == "author":
                authors.append({"href": href, "name": text})
            elif href and relation in _XFN and len(xfn.setdefault(relation, [])) < _MAX_ITEMS:
                xfn[relation].append({"href": href, "title": text})
    xfn = dict(sorted(xfn.items()))
    return drop_empty({"tags": tags, "xfn": xfn, "author": authors[:_MAX_ITEMS]})


def app_links(page: Page) -> list[dict[str, str]]:
    apps: dict[tuple[str, str], dict[str, str]] = {}
    for key, content in page.meta_tags:
        if (tag := _APP_TAG.fullmatch(key)) and (value := one_line(content)):
            if _UNSAFE_SCHEME.match(value.replace(" ", "")):
                continue
            namespace = "ai" if tag["ai"] else "twitter"
            kind = "ios" if tag["ai"] in ("iphone", "ipad") else tag[namespace]
            app = apps.setdefault((namespace, kind), {"namespace": namespace, "type": kind})
            app.setdefault(tag[namespace + "_key"], value)
    for link in page.links.get("alternate", []):
        if app_url := _APP_URL.fullmatch(one_line(link.attr("href")) or ""):
            kind, package, path = app_url.groups()
            app = {"namespace": "google", "type": kind, "package": package, "path": path}
            apps.setdefault(("google", kind), app)
    return list(apps.values())


def _first_url(page: Page, links: list[Element]) -> str | None:
    return next(filter(None, (page.resolve(link.attr("href")) for link in links)), None)


def _search_link(page: Page, link: Element) -> dict[str, Any]:
    texts = {name: one_line(link.attr(name), 200) for name in ("rel", "title", "type")}
    return drop_empty({"href": page.resolve(link.attr("href")), "tag": "link"} | texts)
