"""The images that a page declares or shows. Whether they exist is for the job to find out."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from unfurld.workers.extract.extraction import ImageCandidate
from unfurld.workers.extract.page import Element, Page, names_of, shown_text
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import one_line, pixels

_SMALLEST_SHOWN = 120
_NO_IMAGE = ("/undefined", "/null", ".mp4", ".webm")
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy", "src")
_SOURCE_SET = re.compile(r"[\s,]*+(\S++)(?:(?<=,)|\s++(\d{1,5})[^,]*+|\s*+$)")
_FURNITURE = re.compile(
    r"(?<![a-z])(?:logos?|icons?|avatars?|gravatar|sprites?|spacer|pixel|blank|badges?|buttons?"
    r"|emoji|smil(?:ey|ies)|spinner|load(?:er|ing)\.gif|placeholder|banner|flags?|ads?)(?![a-z])"
    r"|\.svg(?:$|\?)"
)


class Mention(NamedTuple):
    reference: str | None
    width: int | None = None
    height: int | None = None
    caption: str | None = None


def _structured(prefix: str, *spellings: str) -> Rule[Page, Mention]:
    """Sizes and captions belong to the image tag before them, as Open Graph has it."""
    address_keys = (prefix, *(f"{prefix}:{spelling}" for spelling in spellings))

    def find(page: Page) -> Iterator[Mention]:
        images: list[dict[str, str]] = [{}]
        for key, content in page.meta_tags:
            if key.startswith(prefix):
                if key in address_keys and _starts_another(images[-1], key, content):
                    images.append({})
                images[-1].setdefault(key, content)
        for image in images:
            width, height = image.get(prefix + ":width"), image.get(prefix + ":height")
            for key in address_keys:
                if key in image:
                    alt = image.get(prefix + ":alt")
                    yield Mention(image[key], pixels(width), pixels(height), alt)

    def _starts_another(image: dict[str, str], key: str, content: str) -> bool:
        if key.endswith("secure_url"):
            return image.get(key, content) != content
        return next((image[known] for known in address_keys if known in image), content) != content

    return Rule(prefix, find)


def _linked_data(page: Page) -> Iterator[Mention]:
    """Sizes in JSON-LD are often the template's and not the image's, so they are left out."""
    data = page.linked_data
    for node in data.subjects:
        for key in ("image", "primaryImageOfPage", "thumbnailUrl"):
            for image in data.values(node, key):
                if isinstance(image, str):
                    yield Mention(image)
                elif isinstance(image, dict):
                    url = data.text(image, "url") or data.text(image, "contentUrl")
                    yield Mention(url, caption=data.text(image, "caption"))


def _image_src(page: Page) -> Iterator[Mention]:
    return (Mention(link.get("href")) for link in page.links("image_src"))


def _microdata(page: Page) -> Iterator[Mention]:
    for element in filter(page.is_own, page.items.get("image", [])[:20]):
        yield Mention(element.get("content") or element.get("href") or source_of(element))


def _shown(page: Page) -> Iterator[Mention]:
    for image in islice(page.tags("img", "amp-img"), 150):
        if (source := picture_source(image)) and not page.is_aside(image):
            yield Mention(source, caption=_caption(image))


def picture_source(image: Element) -> str | None:
    """The address of an image, unless it is a logo, a button, a counter or the like."""
    sizes = filter(None, (pixels(image.get("width")), pixels(image.get("height"))))
    if min(sizes, default=_SMALLEST_SHOWN) < _SMALLEST_SHOWN or not (source := source_of(image)):
        return None
    return None if _FURNITURE.search(f"{names_of(image)} {source[-200:].lower()}") else source


def source_of(image: Element) -> str | None:
    """The address that a browser would end up loading, lazily or not."""
    for attribute in _LAZY_SOURCES:
        if (source := image.get(attribute)) and not source.startswith("data:"):
            return source
    choices = _SOURCE_SET.findall((image.get("data-srcset") or image.get("srcset", ""))[:4000])
    widest = max(choices, key=lambda choice: int(choice[1] or 0), default=None)
    return widest[0].rstrip(",") if widest else None


def _caption(image: Element) -> str | None:
    for parent in islice(image.iterancestors(), 4):
        if parent.tag == "figure" or "caption" in parent.get("class", ""):
            for child in islice(parent.iterdescendants(), 30):
                if child.tag == "figcaption" or "caption-text" in child.get("class", ""):
                    return shown_text(child)
    return None


def _clean(page: Page, mention: Mention) -> Mention | None:
    url = page.resolve((mention.reference or "").replace("&amp;", "&"))
    if not url or url.partition("#")[0] == page.url or url.endswith(_NO_IMAGE):
        return None
    sized = mention.width and mention.height
    width, height = (mention.width, mention.height) if sized else (None, None)
    return Mention(url, width, height, one_line(mention.caption, 500))


IMAGE = Field(
    "image",
    clean=_clean,
    rules=(
        _structured("og:image", "url", "secure_url"),
        _structured("twitter:image", "src"),
        Rule("json-ld:image", _linked_data),
        Rule("image_src", _image_src),
        Rule("microdata:image", _microdata),
        Rule("img", _shown),
    ),
)


def candidates(page: Page, *, most: int, most_shown: int) -> list[ImageCandidate]:
    found: dict[str, ImageCandidate] = {}
    offers: Iterable[tuple[str, Mention]] = islice(IMAGE.offers(page), 200)
    for rule, (url, width, height, caption) in offers:
        assert url
        if known := found.get(url):
            rule, width, height = known.rule, known.width, known.height
            caption = caption or known.caption
        elif rule == "img" and (most_shown := most_shown - 1) < 0:
            break
        found[url] = ImageCandidate(url, rule, width, height, caption, declared=rule != "img")
        if len(found) == most:
            break
    open_graph = [image for image in found.values() if image.rule == "og:image"]
    for image in open_graph[:-1]:
        found[image.url] = replace(image, has_fallback=True)
    return list(found.values())
