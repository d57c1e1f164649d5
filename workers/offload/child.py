"""A process of the pool: it runs offloaded calls one at a time, until its input closes."""

import gc
import os
import pickle
import resource
import signal
import struct
import sys
from contextlib import suppress

from unfurld.errors import Cause, Failure
from unfurld.runtime.parent_death import die_with_parent

LENGTH = struct.Struct("!I")
_MAX_MEMORY_BYTES = 3 << 30


def main(seconds_per_call: float) -> None:
    gc.set_threshold(50_000)  # Garbage is collected after each call, and seldom during one.
    os.nice(5)  # Cards come first when cores are short.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A draining worker still needs us.
    die_with_parent()
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    calls, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not land among the replies.
    while header := calls.read(LENGTH.size):
        function, arguments = pickle.loads(calls.read(*LENGTH.unpack(header)))
        # The alarm's default action ends this process, even inside C code or as an orphan.
        signal.setitimer(signal.ITIMER_REAL, seconds_per_call)
        try:
            outcome = function(*arguments)
        except MemoryError:
            outcome = Failure(Cause.TOO_LARGE, "Reading it takes too much memory")
        except Failure as failure:
            outcome = failure
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            outcome = RuntimeError(f"{function.__name__} raised {error!r}")
        signal.setitimer(signal.ITIMER_REAL, 0)
        reply = pickle.dumps(outcome)
        replies.write(LENGTH.pack(len(reply)))
        replies.write(reply)
        replies.flush()
        gc.collect(1)  # A few small objects in a cycle can hold a whole page's tree.


if __name__ == "__main__":
    with suppress(BrokenPipeError, pickle.UnpicklingError, EOFError):  # The worker has died.
        main(float(sys.argv[1]))
    os._exit(0)
