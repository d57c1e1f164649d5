"""Resolves names through the operating system, for use inside another program.

A farm uses c-ares, whose Python binding starts a thread that never ends and does not survive a
fork. The event loop's own `getaddrinfo` would occupy the program's thread pool.
"""

import asyncio
import socket
from concurrent.futures import Future
from threading import Thread


class SystemDns:
    async def query(self, host: str) -> list[str] | str:
        answer: Future[list[str] | str] = Future()
        answer.set_running_or_notify_cancel()
        # A lookup cannot be interrupted, so a slow one must not keep the program from exiting.
        thread = Thread(target=lambda: answer.set_result(_look_up(host)), daemon=True)
        thread.start()
        addresses = await asyncio.wrap_future(answer)
        thread.join()
        return addresses

    async def close(self) -> None:
        pass


def _look_up(host: str) -> list[str] | str:
    try:
        found = socket.getaddrinfo(host.encode(), None, type=socket.SOCK_STREAM)
    except OSError as error:
        return str(error.strerror or error)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))
