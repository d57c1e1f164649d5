"""Generates requests for a farm, and checks that each reply belongs to its own request."""

import itertools
import random
import struct
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import quote

import msgspec

from unfurld.ops.load.content import marker
from unfurld.ops.load.origin import Origin, UrlKind

# "wrong" is a malformed reply or another URL's, "shed" is a 503, and "failed" is any other error.
# "broken" got no reply at all. "unsent" was dropped because too many requests were in flight.
Outcome = Literal["good", "wrong", "shed", "failed", "broken", "unsent"]

OEMBED = "/1/oembed?url={}"
BATCH = "/1/oembed?urls={}"
EXTRACT = "/1/extract?url={}"
RESIZE = "/1/display/resize?width=400&url={}"
_JPEG_SIGNATURE = "\xff\xd8\xff"
_HOT_IMAGES = 10


class LoadRequest(NamedTuple):
    path: str
    # For each URL, this is the text that its title must contain, or None if an error is expected.
    markers: tuple[str | None, ...]
    label: str = ""
    is_json: bool = True  # In any other reply, the marker may be anywhere in the body.


class _Embed(msgspec.Struct):
    title: str | None = None
    type: str | None = None
    error_code: int | None = None


_decode = msgspec.json.Decoder(_Embed | list[_Embed]).decode


def _classify_embed(embed: _Embed, expected: str | None) -> Outcome:
    if embed.error_code == 503:
        return "shed"
    if embed.type == "error":
        return "good" if expected is None else "failed"
    if expected is None:
        return "wrong"
    if not embed.title:
        return "failed"
    return "good" if expected in embed.title else "wrong"


def classify_reply(request: LoadRequest, status: int, body: bytes) -> Outcome:
    if status == 503:
        return "shed"
    if status != 200:
        return "good" if request.markers == (None,) and status in (404, 500) else "failed"
    if not request.is_json:
        return "good" if (request.markers[0] or "").encode("latin-1") in body else "wrong"
    try:
        decoded = _decode(body)
    except msgspec.MsgspecError:
        return "wrong"
    embeds = decoded if isinstance(decoded, list) else [decoded]
    if len(embeds) != len(request.markers):
        return "wrong"
    failures = set(map(_classify_embed, embeds, request.markers, strict=True)) - {"good"}
    return "wrong" if "wrong" in failures else min(failures, default="good")


def path_for(template: str, *urls: str) -> str:
    return template.format(",".join(quote(url, safe="") for url in urls))


class Traffic:
    """Requests for one origin's URLs. The hot pages are cache hits once they have been sent."""

    def __init__(self, origin: Origin, hot_pages: int = 200) -> None:
        self.origin = origin
        self._rng = random.Random(1)
        # The start is not seeded, so that a farm has not cached these URLs in an earlier run.
        self._new_numbers = itertools.count(random.randrange(10**6, 10**11))
        self.hot = [self.request("page", number, label="hit") for number in range(hot_pages)]
        self._zipf = list(itertools.accumulate(1 / rank for rank in range(1, hot_pages + 1)))

    def request(
        self, kind: UrlKind, number: int, template: str = OEMBED, label: str = ""
    ) -> LoadRequest:
        path = path_for(template, self.origin.url(kind, number))
        if kind in ("image", "photo"):
            signature = "ftypavif" if "format=avif" in template else _JPEG_SIGNATURE
            return LoadRequest(path, (signature,), label or kind, is_json=False)
        expected = None if kind in ("dead", "missing") else marker(number)
        return LoadRequest(path, (expected,), label or kind)

    def uncached(self, kind: UrlKind = "page", template: str = OEMBED) -> LoadRequest:
        label = "uncached" if kind == "page" else kind
        return self.request(kind, next(self._new_numbers), template, label)

    def article(self, kind: UrlKind = "page") -> LoadRequest:
        return self.request(kind, next(self._new_numbers), EXTRACT, "article")

    def cropped_image(self, kind: UrlKind = "image") -> LoadRequest:
        """The origin's images are identical, so the requested size identifies the reply."""
        number = next(self._new_numbers)
        width, height = 200 + number % 199, 200 + number % 197
        template = f"/1/display/crop?width={width}&height={height}&url={{}}"
        frame_header = struct.pack(">BHH", 8, height, width).decode("latin-1")
        return self.request(kind, number, template, "image")._replace(markers=(frame_header,))

    def _hot_numbers(self, count: int) -> Sequence[int]:
        return self._rng.choices(range(len(self.hot)), cum_weights=self._zipf, k=count)

    def hit(self) -> LoadRequest:
        return self.hot[self._hot_numbers(1)[0]]

    def hit_or_miss(self, hit_ratio: float) -> LoadRequest:
        return self.hit() if self._rng.random() < hit_ratio else self.uncached()

    def batch(self, hits: int, misses: int = 0) -> LoadRequest:
        numbers = [*self._hot_numbers(hits), *itertools.islice(self._new_numbers, misses)]
        if misses:
            random.shuffle(numbers)
        path = path_for(BATCH, *(self.origin.url("page", number) for number in numbers))
        return LoadRequest(path, tuple(map(marker, numbers)), "batch")

    def realistic(self) -> LoadRequest:
        """About nine URLs in ten are hits. A request names 1.27 URLs on average."""
        roll = self._rng.random()
        if roll < 0.005:
            return self.uncached("slow")
        if roll < 0.01:
            return self.uncached("dead")
        if roll < 0.015:
            return self.uncached("missing")
        if roll < 0.045:
            return self.request("image", self._rng.randrange(_HOT_IMAGES), RESIZE)
        if roll < 0.075:
            return self.batch(10)
        return self.hit_or_miss(0.88)

    def every_kind(self) -> Iterator[LoadRequest]:
        """Cycle through every kind of request, with a hit after each one."""
        while True:
            misses = [self.uncached() for _ in range(5)]
            misses += [self.batch(3, 2), self.article(), self.cropped_image()]
            for miss in (*misses, self.uncached("missing"), self.batch(3, 2)):
                yield from (miss, self.hit())
