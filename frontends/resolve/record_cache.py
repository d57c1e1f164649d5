"""Serialises records, aliases, pictures and failures as cache entries, with keys and TTLs."""

import random
from collections.abc import Sequence

from msgspec import DecodeError, Struct, json, msgpack
from msgspec.structs import replace

from unfurld import wire
from unfurld.cache.coffer import Coffer, Hit
from unfurld.cache.entries import Entry
from unfurld.cache.keys import make_key
from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import fingerprint
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved, ResolvedPicture
from unfurld.records import Picture, Record, Redirects, Transform
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings
from unfurld.settings.cache import EntryKind

_TTL_JITTER = 0.1  # So that entries made together do not all expire together.
_REUSE_SECONDS = 2
_NO_REDIRECTS = Redirects()

PictureVariant = Transform | wire.Screenshot


class _StoredRecord(Struct, tag="record", omit_defaults=True, gc=False):
    record: Record
    forced: bool = False


class _StoredAlias(Struct, tag="alias", gc=False):
    key: str
    redirects: Redirects


class _StoredPicture(Struct, tag="picture", gc=False):
    picture: Picture


class _StoredFailure(Struct, tag="failure", gc=False):
    cause: Cause
    message: str
    hops: tuple[str, ...] = ()


_Value = _StoredRecord | _StoredAlias | _StoredPicture | _StoredFailure
_decoder: msgpack.Decoder[_Value] = msgpack.Decoder(_Value)


class RecordCache:
    """A card and an article have a key each, so that a card can never overwrite an article."""

    def __init__(self, settings: Settings, coffer: Coffer, clock: Clock) -> None:
        self._coffer, self._clock = coffer, clock
        self.apply(settings)

    def apply(self, settings: Settings) -> None:
        self.settings, self._enabled = settings.cache, not settings.no_cache
        self.policy = fingerprint(settings)

    @property
    def memory_tier(self) -> str | None:
        return self._coffer.memory_tier

    def key(self, url: str, variant: LookupOptions | PictureVariant, policy: str = "") -> str:
        if isinstance(variant, LookupOptions):
            text = f"{policy or self.policy} {variant.depth} {variant.lang}"
            if variant.in_browser:
                text += f" render={variant.render} #{variant.fragment}"
            return make_key(url, text)
        return make_key(url, f"{policy or self.policy} {json.encode(variant).decode()}")

    def is_in_memory(self, url: str, variant: LookupOptions | Transform) -> bool:
        return self._enabled and self._coffer.is_in_memory(self.key(url, variant))

    async def get(
        self, urls: Sequence[str], options: LookupOptions
    ) -> list[Resolved | Failure | None]:
        found: list[Resolved | Failure | None] = [None] * len(urls)
        if not self._enabled:
            return found
        keys = [self.key(url, options) for url in urls]
        aliases: dict[int, tuple[_StoredAlias, Hit]] = {}
        for index, hit in enumerate(await self._coffer.get_many(keys)):
            if hit is None:
                continue
            match _decode(hit):
                case _StoredRecord() as stored:
                    found[index] = self._resolved(stored, _NO_REDIRECTS, {keys[index]: hit})
                case _StoredAlias() as alias:
                    aliases[index] = alias, hit
                case _StoredFailure(cause, message, hops):
                    found[index] = Failure(cause, message, hops=hops)
        if aliases:
            hits = await self._coffer.get_many([alias.key for alias, _ in aliases.values()])
            for (index, (alias, via)), hit in zip(aliases.items(), hits, strict=True):
                if hit and isinstance(target := _decode(hit), _StoredRecord):
                    path = {keys[index]: via, alias.key: hit}
                    found[index] = self._resolved(target, alias.redirects, path)
        return found

    async def get_picture(
        self, url: str, variant: PictureVariant
    ) -> tuple[ResolvedPicture, Redirects] | None:
        """A cached failure is raised."""
        (hit,) = await self._coffer.get_many([self.key(url, variant)])
        value, redirects = hit and _decode(hit), _NO_REDIRECTS
        if isinstance(value, _StoredAlias):
            (hit,), redirects = await self._coffer.get_many([value.key]), value.redirects
            value = hit and _decode(hit)
        match value:
            case _StoredPicture(picture) if hit:
                return ResolvedPicture(picture, hit.tier, hit.entry.fresh_until), redirects
            case _StoredFailure(cause, message):
                raise Failure(cause, message)
        return None

    def put(
        self, url: str, options: LookupOptions, new: wire.Unfurled, result: wire.JobResult
    ) -> Resolved:
        """Store a record under its final URL, with an alias from `url`."""
        record, made_at = new.record, result.made_at
        if not new.shareable:  # A 304 to a later, shareable request must not make it everyone's.
            record = replace(record, validators=None)
        fresh_until = made_at + self._ttl(record.max_age)
        times = made_at, fresh_until, fresh_until + self.settings.stale_seconds
        kind = _kind_of(record)
        variants = {options: record}
        # A browser stops sooner for a card than for an article, so the two cards may differ.
        if record.article and not options.in_browser:
            variants[replace(options, depth="card")] = replace(record, article=None)
        for variant, content in variants.items():
            key = self.key(url, variant, result.policy)
            # A private copy has a key that only this alias leads to. It is still a variant of the
            # final URL, so that purging that URL hides it.
            target = key if record.url == url else self.key(record.url, variant, result.policy)
            target = target if new.shareable else make_key(record.url, key)
            value = msgpack.encode(_StoredRecord(content, options.force))
            self._coffer.put(target, Entry(kind, value, *times), began=result.began)
            if target != key:
                alias = Entry("alias", msgpack.encode(_StoredAlias(target, new.redirects)), *times)
                self._coffer.put(key, alias, kind, began=result.began)
        return Resolved(record, new.redirects, "origin", made_at, fresh_until)

    def put_picture(self, key: str, new: wire.Displayed, result: wire.JobResult) -> ResolvedPicture:
        fresh_until = result.made_at + self._ttl(new.picture.max_age)
        if fresh_until > result.made_at:
            times = result.made_at, fresh_until, fresh_until
            if new.redirects.hops:  # As with a private record, a purge of either URL hides it.
                alias = _StoredAlias(make_key(new.final_url, key), new.redirects)
                entry = Entry("alias", msgpack.encode(alias), *times)
                self._coffer.put(key, entry, began=result.began)
                key = alias.key
            entry = Entry("image", msgpack.encode(_StoredPicture(new.picture)), *times)
            self._coffer.put(key, entry, began=result.began)
        return ResolvedPicture(new.picture, "origin", fresh_until)

    def put_failure(
        self, key: str, failure: Failure, result: wire.JobResult, seconds: float | None = None
    ) -> None:
        if seconds := seconds or self.failure_seconds(failure):
            until = self._clock.now() + seconds
            value = msgpack.encode(_StoredFailure(failure.cause, failure.message, failure.hops))
            entry = Entry("failure", value, result.made_at, until, until)
            self._coffer.put(key, entry, began=result.began)

    def failure_seconds(self, failure: Failure) -> float:
        """Our own troubles and refusals say nothing about the URL, so they are not cached."""
        if failure.cause.is_permanent:
            return self.settings.failure_seconds
        return self.settings.transient_failure_seconds if failure.cause.is_transient else 0

    def _ttl(self, max_age: int | None) -> float:
        seconds = self.settings.ttl_seconds * (1 - _TTL_JITTER * random.random())
        return seconds if max_age is None else min(seconds, max_age)

    def _resolved(
        self, stored: _StoredRecord, redirects: Redirects, path: dict[str, Hit]
    ) -> Resolved:
        """`path` has the hit for the alias that led to the record, if any, and then its own."""
        hits = list(path.values())
        first, last = hits[0], hits[-1]
        fresh_until = min(first.entry.fresh_until, last.entry.fresh_until)
        return Resolved(
            stored.record,
            redirects,
            source=last.tier,
            made_at=min(first.entry.made_at, last.entry.made_at),
            fresh_until=fresh_until,
            keys=tuple((key, hit.tombstone_version) for key, hit in path.items()),
            reuse_until=min(
                fresh_until, first.expires_at, last.expires_at, self._clock.now() + _REUSE_SECONDS
            ),
            forced=stored.forced,
        )


def _kind_of(record: Record) -> EntryKind:
    if record.from_provider:
        return "provider"
    return "feed" if record.kind in ("rss", "atom", "json") else "page"


def _decode(hit: Hit) -> _Value | None:
    try:
        return _decoder.decode(hit.entry.value)
    except DecodeError, UnicodeDecodeError, RecursionError:
        return None
