"""Drives libcurl's multi interface from the event loop.

libcurl's sockets are in a selector of their own, which the loop watches as one descriptor. That
costs much less than adding each socket to the loop, and a future to each transfer.
"""

import asyncio
import math
import selectors
from collections.abc import Callable

import pycurl

OnEnd = Callable[[int, str], None]  # It is given libcurl's error code, or 0, and its message.

_EVENTS = {
    pycurl.POLL_IN: selectors.EVENT_READ,
    pycurl.POLL_OUT: selectors.EVENT_WRITE,
    pycurl.POLL_INOUT: selectors.EVENT_READ | selectors.EVENT_WRITE,
}
_READINESS = {
    selectors.EVENT_READ: pycurl.CSELECT_IN,
    selectors.EVENT_WRITE: pycurl.CSELECT_OUT,
    selectors.EVENT_READ | selectors.EVENT_WRITE: pycurl.CSELECT_IN | pycurl.CSELECT_OUT,
}


class CurlMulti:
    def __init__(self, idle_connections: int) -> None:
        self._multi, self._selector = pycurl.CurlMulti(), selectors.DefaultSelector()
        self._multi.setopt(pycurl.M_MAXCONNECTS, idle_connections)
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._on_socket)
        self._multi.setopt(pycurl.M_TIMERFUNCTION, self._on_timer)
        self._transfers: dict[pycurl.Curl, OnEnd] = {}
        self._watched: set[int] = set()
        self._timer: asyncio.Handle | None = None
        self._timer_due = math.inf
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._selector.fileno(), self._on_ready)

    def start(self, curl: pycurl.Curl, on_end: OnEnd) -> None:
        self._multi.add_handle(curl)
        self._transfers[curl] = on_end

    def resume(self, curl: pycurl.Curl) -> None:
        """libcurl delivers what it buffered during the pause at once, which can end a transfer."""
        try:
            curl.pause(pycurl.PAUSE_CONT)
        except pycurl.error as error:
            self._end(curl, int(error.args[0]), "")

    def abort(self, curl: pycurl.Curl) -> None:
        self._end(curl, pycurl.E_ABORTED_BY_CALLBACK, "")

    def close(self) -> None:
        for curl in list(self._transfers):
            self.abort(curl)
        self._loop.remove_reader(self._selector.fileno())
        self._multi.close()
        self._selector.close()
        if self._timer:
            self._timer.cancel()

    def _end(self, curl: pycurl.Curl, code: int, message: str) -> None:
        if on_end := self._transfers.pop(curl, None):
            self._multi.remove_handle(curl)
            on_end(code, message)

    def _on_socket(self, what: int, descriptor: int, _multi: object, _data: object) -> None:
        events = _EVENTS.get(what)
        if descriptor not in self._watched:
            if events:
                self._selector.register(descriptor, events)
                self._watched.add(descriptor)
        elif events:
            self._selector.modify(descriptor, events)
        else:
            self._watched.remove(descriptor)
            self._selector.unregister(descriptor)

    def _on_timer(self, milliseconds: int) -> None:
        """A timer that fires too early does no harm, so it is only ever moved forwards."""
        due = milliseconds and self._loop.time() + milliseconds / 1000
        if milliseconds >= 0 and due < self._timer_due:
            if self._timer:
                self._timer.cancel()
            self._timer_due = due
            loop = self._loop
            self._timer = loop.call_at(due, self._on_due) if due else loop.call_soon(self._on_due)

    def _on_due(self) -> None:
        self._timer, self._timer_due = None, math.inf
        self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
        self._end_finished()
        self._on_timer(self._multi.timeout())

    def _on_ready(self) -> None:
        for key, events in self._selector.select(0):
            self._multi.socket_action(key.fd, _READINESS[events])
        self._end_finished()

    def _end_finished(self) -> None:
        _, succeeded, failed = self._multi.info_read()
        for curl in succeeded:
            self._end(curl, 0, "")
        for curl, code, message in failed:
            self._end(curl, code, message)
