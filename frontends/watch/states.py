"""What a fetch found, as the bytes that the watch store carries between boxes."""

from msgspec import DecodeError, Struct, msgpack

from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.lookup import FetchEvent, LookupOptions, Resolved
from unfurld.frontends.watch.stores.base import State
from unfurld.records import Record, Redirects

WHOLE = LookupOptions("article")  # It holds its card, so it serves subscribers of every endpoint.


class _Present(Struct, tag="present"):
    record: Record
    route: Redirects


class _Gone(Struct, tag="gone"):
    cause: Cause
    message: str


_states: "msgpack.Decoder[_Present | _Gone]" = msgpack.Decoder(_Present | _Gone)


def home_of(fetched: FetchEvent) -> str:
    return fetched.outcome.record.url if isinstance(fetched.outcome, Resolved) else fetched.url


def state_of(fetched: FetchEvent) -> State:
    outcome = fetched.outcome
    if isinstance(outcome, Resolved):
        data = msgpack.encode(_Present(outcome.record, outcome.redirects))
    else:
        data = msgpack.encode(_Gone(outcome.cause, outcome.message))
    return State(fetched.url, home_of(fetched), fetched.made_at, fetched.policy, data)


def outcome_of(state: State, policy: str) -> Resolved | Failure | None:
    """None if it was fetched under another policy, or written by a release that we cannot read."""
    if state.policy != policy:
        return None
    try:
        found = _states.decode(state.data)
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if isinstance(found, _Gone):
        return Failure(found.cause, found.message)
    return Resolved(found.record, found.route, "origin", state.made_at, 0, ())
