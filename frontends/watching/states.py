"""What a fetch found, as the bytes that the watch store carries between boxes."""

from msgspec import DecodeError, Struct, msgpack

from unfurld.cache.watches.base import State
from unfurld.errors import Cause, Failure
from unfurld.frontends.answers import Answer, Fetched, Want
from unfurld.records import Record, Route

WHOLE = Want("article")  # It holds its card, so it serves subscribers of every endpoint.

# Any other failure may pass, and leaves subscribers with what they have.
_GONE = frozenset((Cause.NOT_FOUND, Cause.PRIVATE, Cause.REFUSED))


class _Present(Struct, tag="present"):
    record: Record
    route: Route


class _Gone(Struct, tag="gone"):
    cause: Cause
    message: str


_states: "msgpack.Decoder[_Present | _Gone]" = msgpack.Decoder(_Present | _Gone)


def is_news(outcome: Answer | Failure) -> bool:
    return isinstance(outcome, Answer) or outcome.cause in _GONE


def home_of(fetched: Fetched) -> str:
    return fetched.outcome.record.url if isinstance(fetched.outcome, Answer) else fetched.url


def state_of(fetched: Fetched) -> State:
    outcome = fetched.outcome
    if isinstance(outcome, Answer):
        data = msgpack.encode(_Present(outcome.record, outcome.route))
    else:
        data = msgpack.encode(_Gone(outcome.cause, outcome.message))
    return State(fetched.url, home_of(fetched), fetched.made_at, fetched.policy, data)


def outcome_of(state: State, policy: str) -> Answer | Failure | None:
    """None if it was fetched under another policy, or written by a release that we cannot read."""
    if state.policy != policy:
        return None
    try:
        found = _states.decode(state.data)
    except (DecodeError, UnicodeDecodeError, RecursionError):
        return None
    if isinstance(found, _Gone):
        return Failure(found.cause, found.message)
    return Answer(found.record, found.route, "origin", state.made_at, 0, ())
