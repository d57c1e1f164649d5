"""What to ask a farm, and how to tell that its answer belongs to the question."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import quote

import msgspec

from unfurld.ops.load.content import mark
from unfurld.ops.load.origin import Kind, Origin

# wrong: another URL's answer, or a malformed one. shed: a 503. failed: any other error reply.
# broken: no reply at all. unsent: an open loop had too many requests in hand.
Outcome = Literal["good", "wrong", "shed", "failed", "broken", "unsent"]

OEMBED = "/1/oembed?url={}"
RESIZE = "/1/display/resize?width=400&url={}"
JPEG = "\xff\xd8\xff"
_HOT_PICTURES = 10


class Ask(NamedTuple):
    path: str
    # For each URL, what its title must hold, or None if it should be answered with an error.
    marks: tuple[str | None, ...]
    label: str = ""
    is_json: bool = True  # If not, the mark is looked for anywhere in the body.


class _Embed(msgspec.Struct):
    title: str | None = None
    type: str | None = None
    error_code: int | None = None


_decode = msgspec.json.Decoder(_Embed | list[_Embed]).decode


def _judge_embed(embed: _Embed, expected: str | None) -> Outcome:
    if embed.error_code == 503:
        return "shed"
    if embed.type == "error":
        return "good" if expected is None else "failed"
    if expected is None:
        return "wrong"
    if not embed.title:
        return "failed"
    return "good" if expected in embed.title else "wrong"


def judge(ask: Ask, status: int, body: bytes) -> Outcome:
    if status == 503:
        return "shed"
    if status != 200:
        return "good" if ask.marks == (None,) and status in (404, 500) else "failed"
    if not ask.is_json:
        return "good" if (ask.marks[0] or "").encode("latin-1") in body else "wrong"
    try:
        decoded = _decode(body)
    except msgspec.MsgspecError:
        return "wrong"
    embeds = decoded if isinstance(decoded, list) else [decoded]
    if len(embeds) != len(ask.marks):
        return "wrong"
    faults = set(map(_judge_embed, embeds, ask.marks)) - {"good"}
    return "wrong" if "wrong" in faults else min(faults, default="good")


def path_for(template: str, *urls: str) -> str:
    return template.format(",".join(quote(url, safe="") for url in urls))


class Traffic:
    """Questions about one origin. Ask `warming()` first, and the hot pages are hits."""

    def __init__(self, origin: Origin, hot_pages: int = 200) -> None:
        self.origin = origin
        self._dice = random.Random(1)
        # A farm that outlives one run must not know the next run's URLs.
        self._unseen = itertools.count(random.randrange(10**6, 10**11))
        self._hot = [self.ask("page", number, label="hit") for number in range(hot_pages)]
        self._zipf = list(itertools.accumulate(1 / rank for rank in range(1, hot_pages + 1)))

    def ask(self, kind: Kind, number: int, template: str = OEMBED, label: str = "") -> Ask:
        path = path_for(template, self.origin.url(kind, number))
        if kind in ("image", "photo"):
            return Ask(path, (JPEG,), label or kind, is_json=False)
        return Ask(path, (None if kind in ("dead", "missing") else mark(number),), label or kind)

    def uncached(self, kind: Kind = "page", template: str = OEMBED) -> Ask:
        return self.ask(kind, next(self._unseen), template, "uncached" if kind == "page" else kind)

    def _popular(self, count: int) -> Sequence[int]:
        return self._dice.choices(range(len(self._hot)), cum_weights=self._zipf, k=count)

    def hit(self) -> Ask:
        return self._hot[self._popular(1)[0]]

    def batch(self, size: int) -> Ask:
        numbers = self._popular(size)
        path = path_for("/1/oembed?urls={}", *(self.origin.url("page", n) for n in numbers))
        return Ask(path, tuple(map(mark, numbers)), "batch")

    def warming(self) -> Iterator[Ask]:
        return iter(self._hot)

    def blend(self, hit_ratio: float) -> Ask:
        return self.hit() if self._dice.random() < hit_ratio else self.uncached()

    def realistic(self) -> Ask:
        """About nine URLs in ten are hits. A request names 1.27 URLs on average."""
        roll = self._dice.random()
        if roll < 0.005:
            return self.uncached("slow")
        if roll < 0.01:
            return self.uncached("dead")
        if roll < 0.015:
            return self.uncached("missing")
        if roll < 0.045:
            return self.ask("image", self._dice.randrange(_HOT_PICTURES), RESIZE)
        if roll < 0.075:
            return self.batch(10)
        return self.blend(0.88)
