"""The pages to measure on: generated ones, or a corpus of saved ones."""

import gzip
import json
import random
from pathlib import Path
from typing import NamedTuple, Protocol

from unfurld.errors import OperatorError
from unfurld.ops.load import content
from unfurld.ops.load.origin import Origin


class Pages(Protocol):
    """Every number has a URL of its own."""

    def url(self, origin: Origin, number: int) -> str: ...

    def mark(self, number: int) -> str:
        """What its title must hold."""

    def html(self, number: int) -> bytes: ...


class Generated:
    def url(self, origin: Origin, number: int) -> str:
        return origin.url("page", number)

    def mark(self, number: int) -> str:
        return content.mark(number)

    def html(self, number: int) -> bytes:
        return content.page(number, "http://127.0.0.1", gzip=False)


class SavedPage(NamedTuple):
    url: str
    content_type: str
    gzipped: bytes


class Corpus:
    """`index.jsonl`, with an `id`, `url` and `content_type` a line, and `pages/ID.html.gz`."""

    def __init__(self, folder: Path) -> None:
        try:
            lines = (folder / "index.jsonl").read_bytes().splitlines()
            self.saved = [
                SavedPage(
                    page["url"],
                    page["content_type"],
                    (folder / "pages" / f"{page['id']}.html.gz").read_bytes(),
                )
                for page in map(json.loads, filter(bytes.strip, lines))
            ]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise OperatorError(f"--corpus: cannot read {folder}: {error!r}") from None
        if not self.saved:
            raise OperatorError(f"--corpus: {folder} lists no page")
        random.Random(1).shuffle(self.saved)

    def url(self, origin: Origin, number: int) -> str:
        url = self.saved[number % len(self.saved)].url.partition("#")[0]
        return f"{url}{'&' if '?' in url else '?'}lap={number}"

    def mark(self, number: int) -> str:
        return ""  # Tools disagree on a real page's title, so any will do.

    def html(self, number: int) -> bytes:
        return gzip.decompress(self.saved[number % len(self.saved)].gzipped)
