"""The messages between frontends and workers. Both ends are always the same release."""

from msgspec import Struct, msgpack

from unfurld.errors import Cause, Failure
from unfurld.records import Depth, Picture, Record, Route, Transform, Validators

HEARTBEAT_SECONDS = 0.25


class Message(Struct, frozen=True, tag=True, array_like=True, gc=False):
    pass


class Known(Struct, frozen=True):
    """What a refresh already has, so that the origin may answer "not modified"."""

    url: str
    validators: Validators


class Unfurl(Message, frozen=True):
    url: str
    depth: Depth = "card"
    lang: str = ""
    known: Known | None = None
    background: bool = False


class Display(Message, frozen=True):
    url: str
    transform: Transform


Task = Unfurl | Display


class Job(Struct, array_like=True, gc=False):
    id: int
    topic: bytes
    task: Task
    sent_at: float  # These two are by the box's monotonic clock.
    deadline: float
    force: bool = False
    not_before: float = 0  # Work that began before this wall-clock time will not do.
    deaths: int = 0  # How many workers have died with this job in hand.


class Unfurled(Message, frozen=True):
    record: Record
    route: Route
    shareable: bool  # Asking for the final URL directly would give this same record.


class Unchanged(Message, frozen=True):
    route: Route
    shareable: bool


class Displayed(Message, frozen=True):
    picture: Picture
    route: Route


class Failed(Message, frozen=True):
    cause: Cause
    message: str
    retry_after: float | None = None

    @classmethod
    def of(cls, failure: Failure) -> "Failed":
        return cls(failure.cause, failure.message, failure.retry_after)

    def failure(self) -> Failure:
        return Failure(self.cause, self.message, self.retry_after)


Outcome = Unfurled | Unchanged | Displayed | Failed


class Work(Struct, array_like=True, gc=False):
    outcome: Outcome
    made_at: float  # When the fetch began.
    policy: str  # The fingerprint of the policy that it was fetched under.


class Result(Message, frozen=True):
    worker: int
    job: int
    work: Work | None  # None when the worker has no room for the job.


class Heartbeat(Message, frozen=True):
    worker: int
    full: bool
    draining: bool


decode_jobs = msgpack.Decoder(list[Job]).decode
decode_news = msgpack.Decoder(list[Result | Heartbeat]).decode
