"""Resizes, crops or pads an image and encodes it again, for `/1/display`."""

import io
import zlib
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace
from PIL import Image, ImageSequence

from unfurld.records import Picture, Transform
from unfurld.workers.files.sniff import convertible_format, image_format
from unfurld.workers.images import decode
from unfurld.workers.images.measure import measure
from unfurld.workers.images.orientation import Size, exif_transpose, oriented_size
from unfurld.workers.images.resample import resample
from unfurld.workers.images.svg import sandboxed_svg

MAX_SIDE = 4096
_DEFAULT_QUALITY = 80
_DEFAULT_AVIF_QUALITY = 60  # This looks like a JPEG of the default quality.
_MAX_FRAMES = 200
_CONTENT_TYPES = {"svg": "image/svg+xml", "ico": "image/x-icon"}


class Geometry(NamedTuple):
    """The whole image is resized to `scaled` and centred on `canvas`, which crops or pads it."""

    canvas: Size
    scaled: Size


def transform(data: bytes, request: Transform, max_pixels: int) -> Picture:
    format_name = image_format(data)
    unchanged = request.method == "plain" or not (request.width or request.height)
    needs_converting = convertible_format(data) or request.format not in (None, format_name)
    if format_name == "svg" or (unchanged and not needs_converting):
        size = measure(data)
        if not (format_name and size):
            raise decode.not_an_image()
        if format_name == "svg":
            geometry = Geometry(size, size) if unchanged else _geometry(size, request)
            background = f"rgb{request.color}" if request.method == "fill" else "none"
            data = sandboxed_svg(data, *geometry, background)
        return _picture(format_name, data)
    if unchanged:
        request = replace(request, method="resize", width=None, height=None, grow=False)
    with decode.open_image(data, max_pixels) as image:
        return _transform_frames(image, data, request, max_pixels)


def _picture(format_name: str, data: bytes) -> Picture:
    return Picture(content_type=_CONTENT_TYPES.get(format_name, f"image/{format_name}"), data=data)


def _geometry(size: Size, request: Transform) -> Geometry:
    box = min(request.width or MAX_SIDE, MAX_SIDE), min(request.height or MAX_SIDE, MAX_SIDE)
    scales = box[0] / size[0], box[1] / size[1]
    scale = max(scales) if request.method == "crop" else min(scales)
    if request.method == "resize" and not request.grow:
        scale = min(scale, 1)
    scaled = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    return Geometry(scaled if request.method == "resize" else box, scaled)


def _transform_frames(
    image: Image.Image, data: bytes, request: Transform, max_pixels: int
) -> Picture:
    transpose, profile = exif_transpose(image.info.get("exif")), image.info.get("icc_profile")
    upright = _geometry(oriented_size(image.size, transpose), request)
    # Work in the stored orientation, so that only the small result has to be rotated.
    geometry = Geometry(*(oriented_size(size, transpose) for size in upright))
    extent, size = decode.set_draft_scale(image, data, geometry.scaled), image.size
    frames, durations = [], []
    count = 1 if request.format == "jpeg" else _frames_to_keep(image, geometry, max_pixels)
    for frame in islice(ImageSequence.Iterator(image), count):
        if frame.size != size:  # A GIF's later frames can be larger than the budget allowed for.
            break
        result = decode.to_srgb(_resize(decode.resamplable(frame), extent, geometry), profile)
        if request.method == "fill":
            result = _pad(result, geometry.canvas, request.color)
        result.info = {}
        frames.append(result if transpose is None else result.transpose(transpose))
        durations.append(frame.info.get("duration", 100))
    options: dict[str, Any] = {}
    if len(frames) > 1:
        options = {"save_all": True, "append_images": frames[1:], "duration": durations}
        options |= {"loop": image.info["loop"]} if "loop" in image.info else {}
    if image.format == "PNG" and len(data) >= size[0] * size[1]:
        # Only a photograph takes a byte or more for each pixel. It has few repeats for deflate to
        # find, so run-length encoding makes it as small, in little more than half the time.
        png_strategy = zlib.Z_RLE
    else:
        png_strategy = zlib.Z_FILTERED
    return _encode(frames[0], image.format, request, options, png_strategy)


def _frames_to_keep(image: Image.Image, geometry: Geometry, max_pixels: int) -> int:
    """Keep every frame if they all fit in the pixel budget, and otherwise only the first."""
    # A camera's or a scanner's file may hold further pictures, which are not frames.
    if image.format in ("MPO", "TIFF", "HEIF") or not getattr(image, "is_animated", False):
        return 1
    # Encoding a pixel costs several times what decoding one does.
    cost = image.width * image.height + 4 * geometry.canvas[0] * geometry.canvas[1]
    count: int = image.n_frames  # type: ignore[attr-defined]
    return count if count <= min(_MAX_FRAMES, max_pixels // cost) else 1


def _resize(image: Image.Image, extent: tuple[float, float], geometry: Geometry) -> Image.Image:
    """Crop to the visible part and resize it to its final size."""
    (canvas_width, canvas_height), (scaled_width, scaled_height) = geometry
    size = min(canvas_width, scaled_width), min(canvas_height, scaled_height)
    left = extent[0] * (1 - size[0] / scaled_width) / 2
    top = extent[1] * (1 - size[1] / scaled_height) / 2
    box = left, top, extent[0] - left, extent[1] - top
    return resample(image, box, size)


def _pad(image: Image.Image, canvas: Size, color: tuple[int, int, int]) -> Image.Image:
    padded = Image.new("RGBA" if image.mode == "RGBA" else "RGB", canvas, color)
    padded.paste(image, ((canvas[0] - image.width) // 2, (canvas[1] - image.height) // 2))
    return padded


def _encode(
    image: Image.Image,
    source: str | None,
    request: Transform,
    animation: dict[str, Any],
    png_strategy: int,
) -> Picture:
    format_name = request.format or _default_format(image, source, request, bool(animation))
    quality, plays_once = request.quality or _DEFAULT_QUALITY, {"loop": 1} if animation else {}
    options: dict[str, dict[str, Any]] = {
        "webp": {"quality": quality, "method": 2, **plays_once},
        "avif": {"quality": request.quality or _DEFAULT_AVIF_QUALITY, "speed": 8, "max_threads": 1},
        "gif": {"disposal": 2},
        "png": {"compress_level": 3, "compress_type": png_strategy, **plays_once},
        "jpeg": {"quality": quality, "optimize": True},
    }
    if format_name == "jpeg" and image.mode == "RGBA":  # JPEG has no transparency.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    out = io.BytesIO()
    image.save(out, format_name, **options[format_name] | animation)
    return _picture(format_name, out.getvalue())


def _default_format(
    image: Image.Image, source: str | None, request: Transform, is_animated: bool
) -> str:
    if request.webp:
        return "webp"
    if is_animated:
        return "gif"
    return "png" if image.mode == "RGBA" or source in ("PNG", "GIF", "ICO") else "jpeg"
