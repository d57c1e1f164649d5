"""Serialises the result of a fetch as a snapshot, so that the store can carry it between boxes."""

from msgspec import DecodeError, Struct, field, msgpack
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.incomplete_records import fill_missing
from unfurld.frontends.resolve.lookup import FetchEvent, LookupOptions, Resolved
from unfurld.frontends.watch.stores.base import Snapshot
from unfurld.records import PROVIDER, Record, Redirects

# An article contains its card, so this one lookup serves the subscribers of every endpoint.
FULL_RECORD = LookupOptions("article")
_MAX_BYTES = 15_000_000  # MongoDB refuses a document of more than 16 MiB.


class _Present(Struct, tag="present"):
    record: Record
    redirects: Redirects = field(name="route")


class _Gone(Struct, tag="gone"):
    cause: Cause
    message: str


_decoder: msgpack.Decoder[_Present | _Gone] = msgpack.Decoder(_Present | _Gone)


def final_url_of(fetch: FetchEvent) -> str:
    return fetch.outcome.record.url if isinstance(fetch.outcome, Resolved) else fetch.url


def filled(new: Resolved | Failure, old: Resolved | Failure | None) -> Resolved | Failure:
    """Keep the parts that a transient failure left out, so that their loss is not a change."""
    if isinstance(new, Resolved) and isinstance(old, Resolved):
        return replace(new, record=fill_missing(new.record, old.record))
    if isinstance(new, Resolved) and isinstance(old, Failure) and old.cause.is_gone:
        # While a provider is down, a player is made from the URL alone. That does not show that
        # a removed item is back.
        is_unconfirmed = PROVIDER in new.record.missing and not new.record.card.title
        return old if is_unconfirmed else new
    return new


def encode_snapshot(fetch: FetchEvent) -> Snapshot:
    if isinstance(fetch.outcome, Resolved):
        data = msgpack.encode(_Present(fetch.outcome.record, fetch.outcome.redirects))
    else:
        data = msgpack.encode(_Gone(fetch.outcome.cause, fetch.outcome.message))
    if len(data) > _MAX_BYTES:
        raise ValueError(f"a snapshot of {len(data)} bytes is too large to store")
    return Snapshot(fetch.url, final_url_of(fetch), fetch.made_at, fetch.policy, data)


def decode_snapshot(snapshot: Snapshot, policy: str) -> Resolved | Failure | None:
    """Return None if it was fetched under another policy, or if this release cannot read it."""
    if snapshot.policy != policy:
        return None
    try:
        decoded = _decoder.decode(snapshot.data)
    except DecodeError, UnicodeDecodeError, RecursionError:
        return None
    if isinstance(decoded, _Gone):
        return Failure(decoded.cause, decoded.message)
    return Resolved(decoded.record, decoded.redirects, "origin", snapshot.made_at, 0)
