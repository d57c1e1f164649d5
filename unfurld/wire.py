"""The wire protocol between frontends and workers. Both ends always run the same release."""

from msgspec import Struct, msgpack

from unfurld.errors import Cause, Failure
from unfurld.records import Depth, Picture, Record, Redirects, Transform, Validators

HEARTBEAT_SECONDS = 0.25


class Message(Struct, frozen=True, tag=True, array_like=True, gc=False):
    pass


class Conditional(Struct, frozen=True):
    """The validators of a cached record, so that the origin may answer "304 Not Modified"."""

    url: str
    validators: Validators


class Unfurl(Message, frozen=True):
    url: str
    depth: Depth = "card"
    lang: str = ""
    conditional: Conditional | None = None
    background: bool = False


class Display(Message, frozen=True):
    url: str
    transform: Transform


Task = Unfurl | Display


class Job(Struct, array_like=True, gc=False):
    id: int
    topic: bytes
    task: Task
    sent_at: float  # This and the deadline are on the box's monotonic clock.
    deadline: float
    force: bool = False
    not_before: float = 0  # A fetch that began before this wall-clock time must not be reused.
    crash_count: int = 0  # This many workers have died while they held the job.


class Unfurled(Message, frozen=True):
    record: Record
    redirects: Redirects
    shareable: bool  # Asking for the final URL directly would give this same record.


class Unchanged(Message, frozen=True):
    redirects: Redirects
    shareable: bool


class Displayed(Message, frozen=True):
    picture: Picture
    redirects: Redirects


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


class JobResult(Struct, array_like=True, gc=False):
    outcome: Outcome
    made_at: float  # This is when the fetch began.
    policy: str = ""  # This is the fetch policy's fingerprint, or empty if no worker ran the job.


class JobReply(Message, frozen=True):
    worker: int
    job: int
    result: JobResult | None  # It is None when the worker has no room for the job.


class Heartbeat(Message, frozen=True):
    worker: int
    full: bool
    draining: bool


decode_jobs = msgpack.Decoder(list[Job]).decode
decode_worker_messages = msgpack.Decoder(list[JobReply | Heartbeat]).decode
