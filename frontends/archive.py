"""Records, aliases, pictures and failures as coffer entries: their keys, bytes and lifetimes."""

import random
import time
from collections.abc import Sequence

from msgspec import DecodeError, Struct, json, msgpack
from msgspec.structs import replace

from unfurld.cache.coffer import Coffer, Hit
from unfurld.cache.entries import Entry, Kind
from unfurld.cache.keys import make_key
from unfurld.errors import Cause, Failure
from unfurld.frontends.answers import Answer, Want
from unfurld.policy import fingerprint
from unfurld.records import Depth, Picture, Record, Route, Transform
from unfurld.settings import Settings
from unfurld.wire import Work

_JITTER = 0.1
_REUSE_SECONDS = 2
_LASTING = frozenset(
    (
        Cause.NOT_FOUND,
        Cause.PRIVATE,
        Cause.WALL,
        Cause.ROBOTS,
        Cause.REDIRECTS,
        Cause.NOT_AN_IMAGE,
        Cause.TOO_LARGE,
        Cause.POISON,
    )
)
_PASSING = frozenset((Cause.DNS, Cause.CONNECT, Cause.TLS, Cause.TIMEOUT, Cause.ORIGIN))


class _Stored(Struct, tag="record", omit_defaults=True, gc=False):
    record: Record
    route: Route | None = None  # Set when the record belongs to the requested URL alone.
    forced: bool = False


class _Alias(Struct, tag="alias", gc=False):
    url: str
    route: Route


class StoredPicture(Struct, tag="picture", gc=False):
    picture: Picture
    route: Route


class _StoredFailure(Struct, tag="failure", gc=False):
    cause: Cause
    message: str


_Value = _Stored | _Alias | StoredPicture | _StoredFailure
_values: "msgpack.Decoder[_Value]" = msgpack.Decoder(_Value)
_DIRECT = Route()


class Archive:
    """A card and an article have a key each, so that a card can never overwrite an article."""

    def __init__(self, settings: Settings, coffer: Coffer) -> None:
        self._cache, self._coffer = settings.cache, coffer
        self.policy = fingerprint(settings)

    def key(self, url: str, what: Want | Transform, policy: str | None = None) -> str:
        if isinstance(what, Want):
            return self._record_key(url, what.depth, what.lang, policy)
        return make_key(url, f"{policy or self.policy} {json.encode(what).decode()}")

    async def find(self, urls: Sequence[str], want: Want) -> list[Answer | Failure | None]:
        keys = [self.key(url, want) for url in urls]
        found: list[Answer | Failure | None] = [None] * len(urls)
        aliases: dict[int, tuple[_Alias, Hit]] = {}
        for place, hit in enumerate(await self._coffer.get_many(keys)):
            match hit and _read(hit):
                case _Stored(_, route) as stored if hit:
                    found[place] = _answer(stored, route or _DIRECT, (keys[place],), hit, hit)
                case _Alias() as alias if hit:
                    aliases[place] = alias, hit
                case _StoredFailure(cause, message):
                    found[place] = Failure(cause, message)
        if aliases:
            targets = [self.key(alias.url, want) for alias, _ in aliases.values()]
            hits = await self._coffer.get_many(targets)
            for (place, (alias, via)), key, hit in zip(aliases.items(), targets, hits, strict=True):
                if hit and isinstance(target := _read(hit), _Stored) and target.route is None:
                    found[place] = _answer(target, alias.route, (keys[place], key), via, hit)
        return found

    async def find_picture(self, key: str) -> tuple[StoredPicture, Hit] | None:
        """Raises a failure that is remembered."""
        (hit,) = await self._coffer.get_many([key])
        match hit and _read(hit):
            case StoredPicture() as stored if hit:
                return stored, hit
            case _StoredFailure(cause, message):
                raise Failure(cause, message)
        return None

    def keep(
        self, url: str, want: Want, record: Record, route: Route, shareable: bool, work: Work
    ) -> Answer:
        fresh_until = work.made_at + self._seconds(record.max_age)
        kind = _kind_of(record)
        home = record.url if shareable else url
        depths = {want.depth: record}
        if record.article:
            depths["card"] = replace(record, article=None)
        for depth, held in depths.items():
            stored = _Stored(held, None if shareable else route, want.force)
            entry = self._entry(kind, stored, work.made_at, fresh_until)
            self._coffer.put(self._record_key(home, depth, want.lang, work.policy), entry)
            if home != url:
                entry = self._entry("alias", _Alias(home, route), work.made_at, fresh_until)
                self._coffer.put(self._record_key(url, depth, want.lang, work.policy), entry, kind)
        return Answer(record, route, "origin", work.made_at, fresh_until, ())

    def keep_picture(self, key: str, stored: StoredPicture, made_at: float) -> float:
        """Return the time until which it is fresh."""
        fresh_until = made_at + self._seconds(stored.picture.max_age)
        if fresh_until > made_at:
            value = msgpack.encode(stored)
            self._coffer.put(key, Entry("image", value, made_at, fresh_until, fresh_until))
        return fresh_until

    def keep_failure(self, key: str, failure: Failure, made_at: float) -> None:
        if seconds := self.failure_seconds(failure):
            until = time.time() + seconds
            value = msgpack.encode(_StoredFailure(failure.cause, failure.message))
            self._coffer.put(key, Entry("failure", value, made_at, until, until))

    def failure_seconds(self, failure: Failure) -> float:
        """Our own troubles and refusals say nothing of the URL, and are not remembered."""
        if failure.cause in _LASTING:
            return self._cache.failure_seconds
        return self._cache.failure_seconds / 6 if failure.cause in _PASSING else 0

    def _record_key(self, url: str, depth: Depth, lang: str, policy: str | None) -> str:
        return make_key(url, f"{policy or self.policy} {depth} {lang}")

    def _seconds(self, max_age: int | None) -> float:
        seconds = self._cache.ttl_seconds * (1 - _JITTER * random.random())
        return seconds if max_age is None else min(seconds, max_age)

    def _entry(self, kind: Kind, value: _Value, made_at: float, fresh_until: float) -> Entry:
        keep_until = fresh_until + self._cache.stale_seconds
        return Entry(kind, msgpack.encode(value), made_at, fresh_until, keep_until)


def _kind_of(record: Record) -> Kind:
    if record.from_provider:
        return "provider"
    return "feed" if record.kind in ("rss", "atom", "json") else "page"


def _read(hit: Hit) -> _Value | None:
    try:
        return _values.decode(hit.entry.value)
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return None


def _answer(stored: _Stored, route: Route, keys: tuple[str, ...], via: Hit, hit: Hit) -> Answer:
    """`via` is the alias that led to `hit`, or `hit` itself."""
    fresh_until = min(via.entry.fresh_until, hit.entry.fresh_until)
    reuse_until = min(fresh_until, via.until, hit.until, time.time() + _REUSE_SECONDS)
    made_at = min(via.entry.made_at, hit.entry.made_at)
    return Answer(
        stored.record, route, hit.tier, made_at, fresh_until, keys, reuse_until, stored.forced
    )
