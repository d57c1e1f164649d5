"""The drill's load: every kind of request, each with an answer that fits no other."""

import itertools
import random
import struct
from collections.abc import Iterator

from unfurld.ops.load.content import mark
from unfurld.ops.load.origin import Kind
from unfurld.ops.load.traffic import Ask, Traffic, path_for

EXTRACT = "/1/extract?url={}"
HOT_PAGES = 50


class Mix(Traffic):
    def article(self, kind: Kind = "page") -> Ask:
        return self.uncached(kind, EXTRACT)._replace(label="article")

    def picture(self, kind: Kind = "image") -> Ask:
        """The origin's images are all alike, so each is asked for in a size of its own."""
        number = next(self._unseen)
        width, height = 200 + number % 199, 200 + number % 197
        template = f"/1/display/crop?width={width}&height={height}&url={{}}"
        frame_header = struct.pack(">BHH", 8, height, width).decode("latin-1")
        path = path_for(template, self.origin.url(kind, number))
        return Ask(path, (frame_header,), "image", is_json=False)

    def half_known_batch(self) -> Ask:
        numbers = [*self._popular(3), *itertools.islice(self._unseen, 2)]
        random.shuffle(numbers)
        path = path_for("/1/oembed?urls={}", *(self.origin.url("page", n) for n in numbers))
        return Ask(path, tuple(map(mark, numbers)), "batch")

    def everything(self) -> Iterator[Ask]:
        """Of twenty requests, ten are hits."""
        makers = [self.uncached] * 5 + [self.half_known_batch, self.article, self.picture]
        makers += [lambda: self.uncached("missing"), self.half_known_batch]
        for make in itertools.cycle(makers):
            yield make()
            yield self.hit()
