"""Settings for browser workers, which render pages in Chromium."""

from typing import Annotated

from unfurld.settings.base import Section, doc


class BrowserSettings(Section, frozen=True, kw_only=True):
    executable: Annotated[
        str | None, doc("This is Chromium's name or path. The default is the one on `PATH`.")
    ] = None
    sandbox: Annotated[
        bool, doc("Chromium runs pages in its sandbox, which it cannot do as root.")
    ] = True
    max_pages: Annotated[
        int,
        doc("A browser worker renders this many pages at once, each in its own Chromium.", gt=0),
    ] = 4
    settle_seconds: Annotated[
        float, doc("A page that is still changing after this long is read as it is.", gt=0)
    ] = 5.0
    max_requests: Annotated[
        int, doc("A page may make this many requests. Further ones fail.", gt=0)
    ] = 300
    max_download_bytes: Annotated[
        int, doc("A page may download this much in all, counted after decompression.", gt=0)
    ] = 50_000_000
    max_memory_bytes: Annotated[
        int, doc("A page fails if its Chromium's processes hold more memory than this.", gt=0)
    ] = 1_000_000_000
    fallback_seconds: Annotated[
        float, doc("A plain answer that stands in for a rendered one is fresh this long.", ge=0)
    ] = 10.0
