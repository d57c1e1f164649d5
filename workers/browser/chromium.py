"""Starts Chromium with no network of its own, sends it commands, and limits its memory.

Playwright starts the browser and carries our DevTools protocol commands. Its own pages and routes
are not used, because a route does not see the later hops of a redirect, and a page costs more CPU.
"""

import asyncio
import os
from contextlib import suppress
from typing import Any

import psutil
from playwright.async_api import Browser, CDPSession, Playwright
from playwright.async_api import Error as PlaywrightError

from unfurld.errors import Cause, Failure
from unfurld.settings import Settings
from unfurld.workers.browser.requirements import find_chromium

Message = dict[str, Any]

# We answer the page's requests ourselves. These flags make all other traffic fail, such as
# WebSockets and preconnects: no name or address resolves, not even that of the only proxy.
_NO_NETWORK_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://no-network.invalid",
    "--proxy-bypass-list=<-loopback>",  # Loopback addresses would otherwise bypass the proxy.
    "--disable-quic",
    # WebRTC would send UDP past the proxy. The headless shell and the full browser each know
    # only one of these two flags.
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_DISABLED_FEATURES = (
    # These use the local network.
    "MediaRouter,DialMediaRouteProvider,WebRtcHideLocalIpsWithMdns",
    # These change what is requested.
    "HttpsUpgrades,Prerender2,Translate,OptimizationHints",
    # These speed up a user's next page, at a cost in CPU, and a tab of ours has no next page.
    "BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,ProactivelySwapBrowsingInstance",
)
_OTHER_FLAGS = (
    "--disable-features=" + ",".join(_DISABLED_FEATURES),
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--blink-settings=lazyLoadEnabled=false",  # A full-page screenshot needs every image.
)
_CLOSE_SECONDS = 2
_MEMORY_CHECK_SECONDS = 0.25
_IDLE_MEMORY_CHECK_SECONDS = 5


class CommandFailed(Failure):
    """Chromium refused a command, usually because the page has just navigated."""

    def __init__(self, message: str) -> None:
        super().__init__(Cause.ORIGIN, f"The browser could not read the page: {message[:200]}")


class Listener:
    """The tab that is open gets the browser's events. Until then, this class ignores them."""

    def on_request(self, event: Message) -> None:
        pass

    def on_message(self, event: Message) -> None:
        pass

    def fail(self, failure: Exception) -> None:
        pass


class Chromium:
    """It shows one page at a time, so every request and every crash belongs to that page's job."""

    def __init__(self, browser: Browser, session: CDPSession, pid: int, max_bytes: int) -> None:
        self.is_alive = True
        self.is_rendering = False
        self.tabs_opened = 0
        self.memory_bytes = 0
        self._tab = Listener()
        self._browser, self._session, self._process = browser, session, psutil.Process(pid)
        self._max_bytes = max_bytes
        session.on("Fetch.requestPaused", lambda event: self._tab.on_request(event))
        session.on("Target.receivedMessageFromTarget", lambda event: self._tab.on_message(event))
        browser.on("disconnected", lambda _: self.kill())
        self._timer = self._check_memory_in(0)

    @classmethod
    async def launch(cls, playwright: Playwright, settings: Settings) -> Chromium:
        browser = await playwright.chromium.launch(
            executable_path=find_chromium(settings.browser),
            chromium_sandbox=settings.browser.sandbox,
            args=[*_NO_NETWORK_FLAGS, *_OTHER_FLAGS, f"--user-agent={settings.fetch.user_agent}"],
            # Our own variables may hold API keys and credentials.
            env={name: text for name, text in os.environ.items() if not name.startswith("UNFURLD")},
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
        )
        session = await browser.new_browser_cdp_session()
        # Enabled for the whole browser, this pauses the requests of every frame and worker.
        await session.send("Fetch.enable")
        processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
        pid = next(process["id"] for process in processes if process["type"] == "browser")
        return cls(browser, session, pid, settings.browser.max_memory_bytes)

    def attach(self, tab: Listener) -> None:
        self._tab = tab
        self.tabs_opened += 1

    def start_rendering(self) -> None:
        """Check the memory often, until `is_rendering` is cleared."""
        self.is_rendering = True
        self._timer.cancel()
        self._timer = self._check_memory_in(_MEMORY_CHECK_SECONDS)

    async def send(self, method: str, **parameters: Any) -> Message:
        try:
            return await self._session.send(method, parameters)
        except PlaywrightError as error:
            raise (
                CommandFailed(error.message) if self._is_running() else browser_stopped()
            ) from None
        except Exception:  # Playwright has no error class for the death of its driver.
            self.kill()
            raise browser_stopped() from None

    def kill(self) -> None:
        self.is_alive, self.memory_bytes = False, 0
        self._timer.cancel()
        self._tab.fail(browser_stopped())
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()

    async def close(self) -> None:
        """It is asked first, because a browser that is killed cannot reap its child processes."""
        with suppress(Exception):
            await asyncio.wait_for(self._browser.close(), _CLOSE_SECONDS)
        self.kill()

    def _is_running(self) -> bool:
        return self.is_alive and self._browser.is_connected()

    def _processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def _check_memory_in(self, seconds: float) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, self._check_memory)

    def _check_memory(self) -> None:
        """V8's own limit would not do, since it counts neither array buffers nor the DOM."""
        seconds = _MEMORY_CHECK_SECONDS if self.is_rendering else _IDLE_MEMORY_CHECK_SECONDS
        self._timer = self._check_memory_in(seconds)
        self.memory_bytes = _memory_of(self._processes())
        if self.memory_bytes > self._max_bytes and self.is_rendering:
            message = "The page needs more memory than the setting browser.max_memory_bytes allows"
            self._tab.fail(Failure(Cause.TOO_LARGE, message))
            self.kill()


def browser_stopped() -> Failure:
    return Failure(Cause.UNAVAILABLE, "The browser stopped before it had finished", 1)


def _memory_of(processes: list[psutil.Process]) -> int:
    """Shared memory is mostly Chromium's own code, so it is counted only once."""
    private = shared = 0
    for process in processes:
        with suppress(psutil.Error):
            memory = process.memory_info()
            own_shared = getattr(memory, "shared", 0)  # Only Linux reports it.
            private, shared = private + memory.rss - own_shared, max(shared, own_shared)
    return private + shared
