"""One page in a browser context of its own, so that no cookie, storage or cache outlives it."""

import asyncio
import itertools
import json
import time
from base64 import b64decode
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files
from typing import Any, Self

from msgspec import Struct, convert

from unfurld.errors import Cause, Failure
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.wire import Viewport
from unfurld.workers.browser.chromium import Chromium, CommandFailed, Listener, Message
from unfurld.workers.browser.messages import PageRequest, PageResponse

# It returns None to make the request fail, and an exception from it ends the whole job.
Responder = Callable[[PageRequest], Awaitable[PageResponse | None]]

_SCRIPTS = files(__package__) / "static"
_TRACK_TIMERS = (_SCRIPTS / "track_timers.js").read_text()
_NEXT_SNAPSHOT = (_SCRIPTS / "next_snapshot.js").read_text().rstrip(";\n")
_OPEN_SECONDS, _CLOSE_SECONDS = 20, 2


class DomSnapshot(Struct, frozen=True):
    html: str | None  # It is None if the DOM has not changed since the last snapshot.
    url: str  # A script may have changed this without loading another document.
    is_loading: bool  # The parser has not yet reached the end of the document.
    has_timers: bool  # A timer of the page's is soon due.
    has_intervals: bool  # A timer of the page's repeats, and has not been cleared.


class Tab(Listener):
    def __init__(self, chromium: Chromium) -> None:
        self.chromium = chromium
        self.requests = BackgroundTasks()  # There is one for each request that is not yet answered.
        self.answered_at = 0.0  # This is when the latest request was answered.
        self._respond: Responder | None = None  # It is set only while a job has the tab.
        self._context = self._frame = self._session = ""
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Message]] = {}
        self._navigation: asyncio.Task[None] | None = None
        self._world: int | None = None  # Our script runs in this isolated world of the document.
        self._failure: Exception | None = None

    @classmethod
    async def open(cls, chromium: Chromium) -> Self:
        tab = cls(chromium)
        chromium.attach(tab)
        try:
            async with asyncio.timeout(_OPEN_SECONDS):
                await tab._create()
        except (Failure, TimeoutError) as error:
            chromium.kill()
            # The reason matters to an operator whose Chromium does not know one of our commands.
            reason = error.message if isinstance(error, Failure) else "It took too long"
            raise Failure(Cause.UNAVAILABLE, f"No tab could be opened. {reason}", 1) from None
        return tab

    def stop(self) -> None:
        """From now on the page's requests get no answer."""
        self._respond = None
        self.requests.cancel()

    async def close(self) -> None:
        """A browser is used again only if the context, with all that ran in it, is surely gone."""
        self.chromium.is_rendering = False
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                dispose = "Target.disposeBrowserContext"
                await self.chromium.send(dispose, browserContextId=self._context)
        except Failure, TimeoutError:
            self.chromium.kill()

    @property
    def is_navigating(self) -> bool:
        return bool(self._navigation and not self._navigation.done())

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    async def set_language(self, lang: str, user_agent: str) -> None:
        await self._send(
            "Emulation.setUserAgentOverride", userAgent=user_agent, acceptLanguage=lang
        )

    async def set_viewport(self, viewport: Viewport) -> None:
        size = {"width": viewport.width, "height": viewport.height}
        method = "Emulation.setDeviceMetricsOverride"
        await self._send(method, deviceScaleFactor=1, mobile=False, **size)

    async def navigate(self, url: str, respond: Responder) -> None:
        """Return when the first document has begun to load."""
        self._respond = respond
        self.chromium.start_rendering()
        if error := (await self._send("Page.navigate", url=url)).get("errorText"):
            raise CommandFailed(error)

    async def next_snapshot(self, seconds: float, max_chars: int) -> DomSnapshot | None:
        """Wait up to `seconds` for the DOM to change. Return None if the document is replaced."""
        with suppress(CommandFailed):
            if self._world is None:
                create = "Page.createIsolatedWorld"
                world = await self._send(create, frameId=self._frame, worldName="unfurld")
                self._world = world["executionContextId"]
            reply = await self._send(
                "Runtime.evaluate",
                expression=f"({_NEXT_SNAPSHOT})({seconds * 1000}, {max_chars})",
                contextId=self._world,
                awaitPromise=True,
                returnByValue=True,
            )
            if "exceptionDetails" not in reply:
                return convert(reply["result"]["value"], DomSnapshot)
        self._world = None
        return None

    async def screenshot(self, viewport: Viewport, max_height: int) -> bytes:
        options: Message = {}
        if viewport.full_page:
            content = (await self._send("Page.getLayoutMetrics"))["cssContentSize"]
            height = max(viewport.height, min(round(content["height"]), max_height))
            clip = {"x": 0, "y": 0, "width": viewport.width, "height": height, "scale": 1}
            options = {"clip": clip, "captureBeyondViewport": True}
        reply = await self._send("Page.captureScreenshot", format="png", **options)
        return b64decode(reply["data"])

    def on_request(self, event: Message) -> None:
        if not self._respond:
            return
        request = PageRequest.of(event, self._frame)
        task = self.requests.start(self._answer(event["requestId"], request, self._respond))
        if request.is_navigation:
            if self._navigation:  # The new navigation replaces the one that is under way.
                self._navigation.cancel()
            self._navigation = task

    def on_message(self, event: Message) -> None:
        if event["sessionId"] != self._session:
            return
        message = json.loads(event["message"])
        if (reply := self._replies.get(message.get("id"))) and not reply.done():
            reply.set_result(message)
        elif message.get("method") in ("Inspector.targetCrashed", "Inspector.detached"):
            self.fail(Failure(Cause.ORIGIN, "The page crashed or closed its tab"))

    def fail(self, failure: Exception) -> None:
        """Make the commands that are under way, and all later ones, raise the first failure."""
        self._failure = self._failure or failure
        for reply in self._replies.values():
            if not reply.done():
                reply.set_result({})

    async def _create(self) -> None:
        send = self.chromium.send
        self._context = (await send("Target.createBrowserContext"))["browserContextId"]
        context = {"browserContextId": self._context}
        await send("Browser.setDownloadBehavior", behavior="deny", **context)
        target = await send("Target.createTarget", url="about:blank", **context)
        self._frame = target["targetId"]  # A tab and its main frame have the same id.
        session = await send("Target.attachToTarget", targetId=self._frame, flatten=False)
        self._session = session["sessionId"]
        await self._send("Page.enable")
        await self._send("Page.addScriptToEvaluateOnNewDocument", source=_TRACK_TIMERS)

    async def _send(self, method: str, **parameters: Any) -> Message:
        """Playwright gives us a session only with the browser, which relays these to the tab.

        The relay command is deprecated. If a Chromium drops it, the worker's first tab fails to
        open, so the start stops with Chromium's own message.
        """
        number = next(self._ids)
        self._replies[number] = reply = asyncio.get_running_loop().create_future()
        try:
            if not self._failure:
                text = json.dumps({"id": number, "method": method, "params": parameters})
                relay = "Target.sendMessageToTarget"
                await self.chromium.send(relay, sessionId=self._session, message=text)
                await reply
        except Failure:
            if not self._failure:
                raise
        finally:
            del self._replies[number]
        if self._failure:
            raise self._failure
        if error := reply.result().get("error"):
            raise CommandFailed(error["message"])
        result: Message = reply.result()["result"]
        return result

    async def _answer(self, request_id: str, request: PageRequest, respond: Responder) -> None:
        try:
            response = await respond(request)
        except Exception as error:
            self.fail(error)
            return
        with suppress(Failure):  # The page may have given up on the request.
            await self._reply(request_id, response, request.is_navigation)
        self.answered_at = time.monotonic()
        if request.is_navigation:  # In a new process, the old world's id may mean another world.
            self._world = None

    async def _reply(
        self, request_id: str, response: PageResponse | None, is_navigation: bool
    ) -> None:
        send = partial(self.chromium.send, requestId=request_id)
        if response:
            with suppress(CommandFailed):  # Chromium refuses a response with malformed headers.
                await send("Fetch.fulfillRequest", **response.parameters())
                return
        # An aborted navigation leaves the page as it is, where a failed one shows an error page.
        await send("Fetch.failRequest", errorReason="Aborted" if is_navigation else "Failed")
