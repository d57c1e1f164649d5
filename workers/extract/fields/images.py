"""Rules for image candidates. Extraction does no I/O, so the pipeline checks that they exist."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from unfurld.workers.extract.data_types import ImageCandidate
from unfurld.workers.extract.dom import (
    Element,
    ancestors,
    attribute,
    children,
    class_and_id,
    has_match,
    is_larger_than,
    leading_text,
    subtree,
    visible_text,
)
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, Unusable
from unfurld.workers.extract.text import one_line, parse_pixels

_MIN_SIDE_PIXELS = 120
_NON_IMAGE_SUFFIXES = ("/undefined", "/null", ".mp4", ".webm")
_SOURCE_ATTRIBUTES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "src")
_SRCSET_ENTRY = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s++(\d{1,5})[^,]*+|\s*+$)")
_DECORATIVE = re.compile(
    r"(?<![a-z])(?:logos?|icons?|avatars?|gravatar|sprites?|spacer|pixel|blank|badges?|buttons?"
    r"|emoji|smil(?:ey|ies)|spinner|load(?:er|ing)\.gif|placeholder|banner|flags?|(?<![0-9])ads?(?![0-9]))(?![a-z])"
    r"|\.svg(?:$|\?)"
)
# This matches a whole file name, so a picture called "placeholder-text-in-forms" is kept.
_PLACEHOLDER_FILE = re.compile(
    r"(?:(?:[a-z]+[-_]){0,2}placeholder|blank|spacer|transparent|pixel|missing|1x1"
    r"|no[-_]?(?:image|img|photo|picture|thumb(?:nail)?)(?:[-_]available)?"
    r"|(?:image|photo)[-_](?:not[-_](?:found|available)|unavailable|coming[-_]soon))"
    r"(?:[-_](?:image|img|small|medium|large|\d+(?:x\d+)?))*\.\w+"
)
_ADVERT_CLASS = re.compile(
    r"(?<![a-z0-9])(?:ads?(?![a-z0-9])|ad(?:vert|slot|unit|box|sense)|promoted|sponsor|anzeige|werbung)"
)
_ADVERT_LABEL = re.compile(
    r"(?:ad|advert|advertisement|promoted|sponsored|anzeige|werbung|publicité|publicidade?|реклама"
    r"|广告|広告)(?: (?:by .*|content|post|link))?:?",
    re.IGNORECASE,
)
_MAX_ADVERT_NODES = 30


class RawImage(Struct):
    url: str | None
    width: int | None = None
    height: int | None = None
    caption: str | None = None


def _meta_rule(prefix: str, *suffixes: str) -> Rule[Page, RawImage]:
    """Read structured properties: in Open Graph, a size or caption belongs to the URL before it."""
    url_keys = (prefix, *(f"{prefix}:{spelling}" for spelling in suffixes))
    width_key, height_key, alt_key = (f"{prefix}:{name}" for name in ("width", "height", "alt"))

    def find(page: Page) -> Iterator[RawImage]:
        image: dict[str, str] = {}
        images = [image]
        for key, content in page.meta_tags:
            if prefix in key:  # This is faster than `startswith`, and other keys are never read.
                if image and key in url_keys and _is_new_image(image, key, content):
                    images.append(image := {})
                image.setdefault(key, content)
        for image in images:
            width, height = parse_pixels(image.get(width_key)), parse_pixels(image.get(height_key))
            for key in url_keys:
                if key in image:
                    yield RawImage(image[key], width, height, image.get(alt_key))

    def _is_new_image(image: dict[str, str], key: str, content: str) -> bool:
        if key.endswith("secure_url"):
            return image.get(key, content) != content
        return next((image[known] for known in url_keys if known in image), content) != content

    return Rule(prefix, find, meta_keys=url_keys)


def _json_ld(page: Page) -> Iterator[RawImage]:
    """Sizes are ignored, because in JSON-LD they are often constants from the template."""
    data = page.json_ld
    for node in data.subjects:
        for key in ("image", "primaryImageOfPage", "thumbnailUrl"):
            for image in data.values(node, key) if key in node else ():
                if isinstance(image, str):
                    yield RawImage(image)
                elif isinstance(image, dict):
                    url = data.text(image, "url") or data.text(image, "contentUrl")
                    yield RawImage(url, caption=data.text(image, "caption"))


def _image_src(page: Page) -> Iterator[RawImage]:
    for link in page.links.get("image_src", ()):
        yield RawImage(link.attr("href"))


def _microdata(page: Page) -> Iterator[RawImage]:
    for element in filter(page.is_content, page.microdata.get("image", [])[:20]):
        yield RawImage(element.attr("content") or element.attr("href") or source_url(element))


def _img_tags(page: Page) -> Iterator[RawImage]:
    for image in page.images()[:150]:
        if (source := content_image_url(image)) and not page.is_boilerplate(image):
            if _is_advert(image):
                page.reject("thumbnail", "img", source, "It is an advertisement.")
            else:
                yield RawImage(source, caption=_caption(image))


def _is_advert(image: Element) -> bool:
    """Look for a small box around the image that is marked or labelled as paid for."""
    for box in ancestors(image, 4):
        # A larger box is the post or its layout, even if the post is sponsored or has adverts.
        if box.tag in ("article", "main", "body") or is_larger_than(box, _MAX_ADVERT_NODES):
            return False
        if has_match(box, "h1, p + p"):
            return False
        if _ADVERT_CLASS.search(class_and_id(box)) or "sponsored" in attribute(box, "rel"):
            return True
        labels = (
            attribute(box, "aria-label"),
            leading_text(box),
            *map(leading_text, children(box, 6)),
        )
        if any(_ADVERT_LABEL.fullmatch(label.strip()[:60]) for label in labels if label):
            return True
    return False


def content_image_url(image: Element) -> str | None:
    """Return the image's URL, unless it is a logo, a button, a tracking pixel or the like."""
    sizes = filter(None, (parse_pixels(image.attr("width")), parse_pixels(image.attr("height"))))
    if min(sizes, default=_MIN_SIDE_PIXELS) < _MIN_SIDE_PIXELS or not (source := source_url(image)):
        return None
    return None if _DECORATIVE.search(f"{class_and_id(image)} {source[-200:].lower()}") else source


def source_url(image: Element) -> str | None:
    """Return the URL that a browser would finally load, allowing for lazy loading."""
    for name in _SOURCE_ATTRIBUTES:
        if (source := image.attr(name)) and not source.startswith("data:"):
            return source
    choices = _SRCSET_ENTRY.findall(
        (image.attr("data-srcset") or image.attr("srcset") or "")[:4000]
    )
    widest = max(choices, key=lambda choice: int(choice[1] or 0), default=None)
    return widest[0].rstrip(",") if widest else None


def _caption(image: Element) -> str | None:
    for parent in ancestors(image, 4):
        if parent.tag == "figure" or "caption" in attribute(parent, "class"):
            for child in subtree(parent, 31)[1:]:
                if child.tag == "figcaption" or "caption-text" in attribute(child, "class"):
                    return visible_text(child)
    return None


def _clean(page: Page, image: RawImage) -> RawImage | None:
    url = page.resolve((image.url or "").replace("&amp;", "&"))
    if not url or url.partition("#")[0] == page.url or url.endswith(_NON_IMAGE_SUFFIXES):
        return None
    if _PLACEHOLDER_FILE.fullmatch(url.partition("?")[0].rpartition("/")[2][:80].lower()):
        raise Unusable(url, "It is a placeholder for a missing image.")
    if not (image.width and image.height):
        image.width = image.height = None
    image.url, image.caption = url, one_line(image.caption, 500)
    return image


IMAGE = Field(
    "thumbnail",
    clean=_clean,
    rules=(
        _meta_rule("og:image", "url", "secure_url"),
        _meta_rule("twitter:image", "src"),
        Rule("json-ld:image", _json_ld),
        Rule("image_src", _image_src),
        Rule("microdata:image", _microdata, properties=("image",)),
        Rule("img", _img_tags, is_declared=False),
    ),
)


def image_candidates(page: Page, *, limit: int, body_limit: int) -> list[ImageCandidate]:
    """Return up to `limit` images, best first. At most `body_limit` come from `<img>` tags."""
    found: dict[str, ImageCandidate] = {}
    for rule, image in islice(IMAGE.matches(page), 200):
        url, caption = image.url, image.caption
        assert url
        if url in found:
            if caption:
                found[url] = replace(found[url], caption=caption)
            continue
        if not rule.is_declared and (body_limit := body_limit - 1) < 0:
            break
        found[url] = ImageCandidate(
            url, rule.name, image.width, image.height, caption, rule.is_declared
        )
        if len(found) == limit:
            break
    return list(found.values())
