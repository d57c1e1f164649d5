"""A process of the pool: it runs offloaded calls one at a time, until its input closes."""

import gc
import os
import pickle
import resource
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from unfurld.errors import Cause, Failure
from unfurld.runtime.allocator import reuse_freed_memory
from unfurld.runtime.parent_death import die_with_parent
from unfurld.workers.offload import calls
from unfurld.workers.offload.framing import LENGTH

_MAX_MEMORY_BYTES = 3 << 30
# A call that is blocked uses no CPU time, so it also has a wall-clock limit this many times longer.
_WALL_CLOCK_FACTOR = 5
# A process cannot raise its priority again, but on Linux each thread has a priority of its own.
_low_priority_thread = ThreadPoolExecutor(1, initializer=os.nice, initargs=(7,))


def main(cpu_seconds: float) -> None:
    gc.set_threshold(50_000)  # Garbage is collected after each call, and seldom during one.
    os.nice(1)  # Cards come first when cores are short.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A draining worker still needs us.
    die_with_parent()
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    reuse_freed_memory()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not land among the replies.
    # Pillow warns about every flaw in a file, which would flood the log on untrusted input.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    calls.preload()
    while True:
        reply = pickle.dumps(_run_next_call(cpu_seconds))
        replies.write(LENGTH.pack(len(reply)))
        replies.write(reply)
        replies.flush()
        gc.collect(1)  # A few small objects in a cycle can hold a whole page's tree.


def _run_next_call(cpu_seconds: float) -> object:
    function, arguments, low_priority = pickle.load(sys.stdin.buffer)
    # The default action of these timers' signals ends the process, even inside C code.
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
    signal.setitimer(signal.ITIMER_REAL, cpu_seconds * _WALL_CLOCK_FACTOR)
    try:
        if low_priority:
            return _low_priority_thread.submit(function, *arguments).result()
        return function(*arguments)
    except MemoryError:
        return Failure(Cause.TOO_LARGE, "Reading it takes too much memory")
    except Failure as failure:
        return failure
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        return RuntimeError(f"{function.__name__} raised {error!r}")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


if __name__ == "__main__":
    with suppress(BrokenPipeError, pickle.UnpicklingError, EOFError):  # The worker has ended.
        main(float(sys.argv[1]))
    os._exit(0)
