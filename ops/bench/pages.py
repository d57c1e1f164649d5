"""The pages to benchmark on, either generated or saved. Every page number has its own URL."""

import gzip
import json
import random
from pathlib import Path
from typing import NamedTuple

from unfurld.errors import OperatorError
from unfurld.ops.load import content
from unfurld.ops.load.origin import Origin


class GeneratedPages:
    def url(self, origin: Origin, number: int) -> str:
        return origin.url("page", number)

    def marker(self, number: int) -> str:
        return content.marker(number)

    def html(self, number: int) -> bytes:
        return content.page(number, "http://127.0.0.1", gzip=False)


class SavedPage(NamedTuple):
    url: str
    content_type: str
    gzipped: bytes


class Corpus:
    """A folder of `pages/ID.html.gz`, listed in `index.jsonl` by `id`, `url` and `content_type`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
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

    def marker(self, number: int) -> str:
        return ""  # Tools disagree on a real page's title, so any title is accepted.

    def html(self, number: int) -> bytes:
        return gzip.decompress(self.saved[number % len(self.saved)].gzipped)
