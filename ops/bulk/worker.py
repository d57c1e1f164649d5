"""A worker process of a bulk run. It answers the calls on its standard input, which is a socket."""

import os
import socket
import sys
from contextlib import aclosing

import uvloop
from msgspec import json

from unfurld.errors import Failure
from unfurld.ops.bulk.channel import Channel, decode_requests
from unfurld.ops.library.backend import Call
from unfurld.ops.library.local import LocalBackend
from unfurld.ops.library.pools import LibraryPool
from unfurld.ops.process.runner import tune_garbage_collection
from unfurld.runtime import logs
from unfurld.runtime.allocator import reuse_freed_memory
from unfurld.runtime.parent_death import die_with_parent
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings import Settings
from unfurld.wire import Failed


async def serve(cores: int) -> None:
    channel, tasks = await Channel.open(socket.socket(fileno=os.dup(0))), BackgroundTasks()
    if not (frame := await channel.receive_frame()):
        return
    settings = json.decode(frame, type=Settings)
    logs.configure(settings.log, "get")
    backend = LocalBackend(settings, LibraryPool(settings, cores), is_embedded=False)
    tune_garbage_collection()

    async def answer(number: int, call: Call) -> None:
        try:
            channel.send((number, await backend.send(call)))
        except Failure as failure:
            channel.send((number, Failed.of(failure)))

    async with aclosing(backend):
        while frame := await channel.receive_frame():
            for number, call in decode_requests(frame):
                tasks.start(answer(number, call))
        tasks.cancel()
        await tasks.wait()


if __name__ == "__main__":
    die_with_parent()
    reuse_freed_memory()
    uvloop.run(serve(int(sys.argv[1])))
    os._exit(0)  # Nothing is left to write, and the run waits for this process to end.
