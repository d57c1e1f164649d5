"""Compares resizing with thumbor's. A row also gives the quality and the size of both results."""

import http.client
import io
from collections.abc import Iterator
from contextlib import closing
from statistics import covariance, fmean
from typing import NamedTuple

from PIL import Image

from unfurld.errors import OperatorError
from unfurld.ops.bench import peers
from unfurld.ops.bench.harness import Harness, Row, compare_rates
from unfurld.ops.bench.wrk import Replay
from unfurld.ops.load.content import image_bytes
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import RESIZE, LoadRequest, path_for
from unfurld.ops.local_servers.processes import Service

_URLS = 2000  # A worker keeps each result for a second, so no URL may be repeated within that time.
_SSIM_WINDOW = 8
_SSIM_C1, _SSIM_C2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2


class _Source(NamedTuple):
    title: str
    format_name: str
    size: tuple[int, int] = 1200, 630

    def encode(self) -> bytes:
        if self.format_name != "png":
            return image_bytes(*self.size, self.format_name.upper())
        # The load origin's PNG has a palette. thumbor would reduce its result to a palette too,
        # and the two results would differ in quality.
        out = io.BytesIO()
        Image.open(io.BytesIO(image_bytes(*self.size))).save(out, "PNG")
        return out.getvalue()


ROWS = {
    "jpeg": _Source("1200x630 JPEG", "jpeg"),
    "png": _Source("1200x630 PNG", "png"),
    "webp": _Source("1200x630 WebP", "webp"),
    "photo": _Source("12 Mpx JPEG", "jpeg", (4000, 3000)),
}


def ssim(first: Image.Image, second: Image.Image) -> float:
    """Return the mean structural similarity of the luma, in windows that do not overlap."""
    first, second, scores = first.convert("L"), second.convert("L"), []
    for left in range(0, first.width - _SSIM_WINDOW + 1, _SSIM_WINDOW):
        for top in range(0, first.height - _SSIM_WINDOW + 1, _SSIM_WINDOW):
            window = left, top, left + _SSIM_WINDOW, top + _SSIM_WINDOW
            x, y = first.crop(window).tobytes(), second.crop(window).tobytes()
            mean_x, mean_y = fmean(x), fmean(y)
            luminance = (2 * mean_x * mean_y + _SSIM_C1) / (mean_x**2 + mean_y**2 + _SSIM_C1)
            variances = covariance(x, x) + covariance(y, y)
            scores.append(luminance * (2 * covariance(x, y) + _SSIM_C2) / (variances + _SSIM_C2))
    return fmean(scores)


def _describe_result(service: Service, replay: Replay, source: bytes) -> str:
    with closing(http.client.HTTPConnection("127.0.0.1", service.port, timeout=30)) as connection:
        connection.request("GET", replay.requests[-1].path, headers={"Accept": replay.accept})
        response = connection.getresponse()
        body = response.read()
    if response.status != 200 or response.getheader("Content-Type") != replay.accept:
        raise OperatorError(f"a resize gave no {replay.accept}: {response.status} {body[:200]!r}")
    result = Image.open(io.BytesIO(body))
    reference = Image.open(io.BytesIO(source)).resize(result.size, Image.Resampling.LANCZOS)
    return f"SSIM {ssim(reference, result):.3f} in {len(body) / 1000:.0f} kB"


def resize(bench: Harness) -> Iterator[Row]:
    folder = bench.scratch / "images"
    folder.mkdir()
    files = {row: folder / f"{row}.{ROWS[row].format_name}" for row in bench.rows}
    for row, file in files.items():
        file.write_bytes(ROWS[row].encode())
    module = "unfurld.ops.bench.file_server", str(folder)
    origin = bench.stack.enter_context(running_origin(module=module))
    sides = (bench.farm("--no-cache"), RESIZE), (peers.start_thumbor(bench), peers.THUMBOR)
    for row, file in files.items():
        urls = [f"http://127.0.0.1:{origin.port}/{file.name}?{n}" for n in range(_URLS)]
        workloads, results = [], []
        for service, template in sides:
            requests = [LoadRequest(path_for(template, url), ("",), is_json=False) for url in urls]
            replay = Replay(requests, f"image/{ROWS[row].format_name}")
            workloads.append(service and (service, replay))
            if service:
                results.append(_describe_result(service, replay, file.read_bytes()))
        ours, theirs = bench.alternate(origin, *workloads, clients=4)
        measured = compare_rates(f"resize, {ROWS[row].title} to 400 px", ours, "thumbor", theirs)
        measured.note += f"; {' against '.join(results)}"
        yield measured
