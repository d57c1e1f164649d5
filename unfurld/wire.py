"""The wire protocol between frontends and workers. Both ends always run the same release."""

from msgspec import Struct, msgpack

from unfurld.errors import Cause, Failure
from unfurld.records import Depth, Picture, Record, Redirects, Transform, Validators

HEARTBEAT_SECONDS = 0.25
MAX_WAIT_SECONDS = 60


class Message(Struct, frozen=True, tag=True, array_like=True, gc=False):
    pass


class Conditional(Struct, frozen=True):
    """The validators of a cached record, so that the origin may answer "304 Not Modified"."""

    url: str
    validators: Validators


class SuppliedPage(Struct, frozen=True, eq=False):
    """A page that the caller holds. It equals only itself, so no other job can join its job."""

    body: bytes
    content_type: str
    content_encoding: str = ""


class Unfurl(Message, frozen=True):
    url: str
    depth: Depth = "card"
    lang: str = ""
    conditional: Conditional | None = None
    background: bool = False
    obey_robots: bool = False
    supplied: SuppliedPage | None = None  # It is read in place of the URL, and nothing is fetched.
    fragment: str = ""  # Only a browser worker uses it, since a page's script may route by it.


class Display(Message, frozen=True):
    url: str
    transform: Transform


class Viewport(Struct, frozen=True):
    width: int = 1280
    height: int = 720
    full_page: bool = False  # The screenshot goes on below the viewport, to the end of the page.


class Screenshot(Message, frozen=True):
    """A task that only a browser worker can run."""

    url: str
    fragment: str
    viewport: Viewport
    transform: Transform


PictureTask = Display | Screenshot
Task = Unfurl | Display | Screenshot


def needs_pool(task: Task) -> bool:
    return not isinstance(task, Unfurl) or task.depth == "article"


class Job(Struct, tag=True, array_like=True, gc=False):
    id: int
    topic: bytes
    task: Task
    caller: str  # Workers queue jobs fairly by this name.
    sent_at: float  # This and `not_before` are on the box's monotonic clock.
    wait: float  # The job may queue for this many seconds, on top of its fetch deadline.
    patient: bool = False  # The caller chose `wait`, so the job is not refused any sooner.
    force: bool = False
    not_before: float = 0  # A fetch that began before this time must not be reused.
    retries: int = 0  # This many workers have died or hung while they held the job.


class Abandon(Message, frozen=True):
    """Every caller who waited for a job has hung up."""

    topic: bytes
    job: int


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
    final_url: str
    downloaded_at: float  # The source may have been downloaded for an earlier job.


class Failed(Message, frozen=True):
    cause: Cause
    message: str
    retry_after: float | None = None
    hops: tuple[str, ...] = ()

    @classmethod
    def of(cls, failure: Failure) -> Failed:
        return cls(failure.cause, failure.message, failure.retry_after, failure.hops)

    def failure(self) -> Failure:
        return Failure(self.cause, self.message, self.retry_after, self.hops)


Outcome = Unfurled | Unchanged | Displayed | Failed


class JobResult(Struct, array_like=True, gc=False):
    outcome: Outcome
    made_at: float  # This is when the fetch began.
    began: float  # This is the same moment on the monotonic clock, which cannot be stepped.
    policy: str = ""  # This is the fetch policy's fingerprint, or empty if no worker ran the job.
    backlogged: bool = False  # The worker would refuse this caller such a task for any host.


class JobReply(Message, frozen=True):
    worker: int
    job: int
    result: JobResult


class Heartbeat(Message, frozen=True):
    worker: int
    draining: bool


decode_frontend_messages = msgpack.Decoder(list[Job | Abandon]).decode
decode_worker_messages = msgpack.Decoder(list[JobReply | Heartbeat]).decode
