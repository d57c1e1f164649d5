"""What `/1/display` does to an image: resize, crop or fill it, and encode it again."""

import io
from itertools import islice
from typing import Any, NamedTuple

from PIL import Image, ImageSequence

from unfurld.records import Picture, Transform
from unfurld.workers.files.sniff import image_format
from unfurld.workers.images.decode import draft, in_srgb, not_an_image, opened, smooth
from unfurld.workers.images.measure import measure
from unfurld.workers.images.orientation import Size, turn_for, turned
from unfurld.workers.images.svg import inert_svg

MAX_SIDE = 4096
_QUALITY = 80
_MAX_FRAMES = 200
_CONTENT_TYPES = {"svg": "image/svg+xml", "ico": "image/x-icon"}


class Layout(NamedTuple):
    """The whole image is scaled to `drawn` and centred on `canvas`, which trims or pads it."""

    canvas: Size
    drawn: Size


def transform(data: bytes, how: Transform, max_pixels: int) -> Picture:
    form = image_format(data)
    unchanged = how.method == "plain" or not (how.width or how.height)
    if form == "svg" or unchanged:
        size = measure(data)
        if not (form and size):
            raise not_an_image()
        if form == "svg":
            layout = Layout(size, size) if unchanged else _layout(size, how)
            background = f"rgb{how.color}" if how.method == "fill" else "none"
            data = inert_svg(data, *layout, background)
        return _picture(form, data)
    with opened(data, max_pixels) as image:
        return _redraw(image, data, how, max_pixels)


def _picture(form: str, data: bytes) -> Picture:
    return Picture(content_type=_CONTENT_TYPES.get(form, f"image/{form}"), data=data)


def _layout(size: Size, how: Transform) -> Layout:
    box = min(how.width or MAX_SIDE, MAX_SIDE), min(how.height or MAX_SIDE, MAX_SIDE)
    scales = box[0] / size[0], box[1] / size[1]
    scale = max(scales) if how.method == "crop" else min(scales)
    if how.method == "resize" and not how.grow:
        scale = min(scale, 1)
    drawn = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    return Layout(drawn if how.method == "resize" else box, drawn)


def _redraw(image: Image.Image, data: bytes, how: Transform, max_pixels: int) -> Picture:
    turn, profile = turn_for(image.info.get("exif")), image.info.get("icc_profile")
    upright = _layout(turned(image.size, turn), how)
    # The work is done as the pixels are stored, so that only the small result is turned.
    layout = Layout(turned(upright.canvas, turn), turned(upright.drawn, turn))
    extent, size = draft(image, data, layout.drawn), image.size
    frames, durations = [], []
    count = _frames_to_keep(image, layout, max_pixels)
    for frame in islice(ImageSequence.Iterator(image), count):
        if frame.size != size:  # A GIF can grow as it plays, past what was budgeted.
            break
        result = in_srgb(_scaled(smooth(frame), extent, layout), profile)
        if how.method == "fill":
            result = _padded(result, layout.canvas, how.color)
        result.info = {}
        frames.append(result if turn is None else result.transpose(turn))
        durations.append(frame.info.get("duration", 100))
    options: dict[str, Any] = {}
    if len(frames) > 1:
        options = {"save_all": True, "append_images": frames[1:], "duration": durations}
        options |= {"loop": image.info["loop"]} if "loop" in image.info else {}
    return _encode(frames[0], image.format, how, options)


def _frames_to_keep(image: Image.Image, layout: Layout, max_pixels: int) -> int:
    """An animation stays one if all its frames fit in the budget. Otherwise its first is shown."""
    # A camera's JPEG may hold further pictures, which are not frames.
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return 1
    # Encoding a pixel costs several times what decoding one does.
    cost = image.width * image.height + 4 * layout.canvas[0] * layout.canvas[1]
    count: int = image.n_frames  # type: ignore[attr-defined]
    return count if count <= min(_MAX_FRAMES, max_pixels // cost) else 1


def _scaled(image: Image.Image, extent: tuple[float, float], layout: Layout) -> Image.Image:
    """The part that will show, at its final size."""
    (canvas_width, canvas_height), (drawn_width, drawn_height) = layout
    size = min(canvas_width, drawn_width), min(canvas_height, drawn_height)
    left = extent[0] * (1 - size[0] / drawn_width) / 2
    top = extent[1] * (1 - size[1] / drawn_height) / 2
    box = left, top, extent[0] - left, extent[1] - top
    return image.resize(size, Image.Resampling.LANCZOS, box, reducing_gap=2)


def _padded(image: Image.Image, canvas: Size, color: tuple[int, int, int]) -> Image.Image:
    padded = Image.new("RGBA" if image.mode == "RGBA" else "RGB", canvas, color)
    padded.paste(image, ((canvas[0] - image.width) // 2, (canvas[1] - image.height) // 2))
    return padded


def _encode(
    image: Image.Image, source: str | None, how: Transform, animation: dict[str, Any]
) -> Picture:
    options: dict[str, Any] = {"quality": how.quality or _QUALITY}
    if how.webp:
        form, options = "webp", options | {"method": 2, "loop": 1}
    elif animation:
        form, options = "gif", {"disposal": 2}
    elif image.mode == "RGBA" or source in ("PNG", "GIF", "ICO"):
        form, options = "png", {"compress_level": 3}
    else:
        form, options = "jpeg", options | {"optimize": True}
    out = io.BytesIO()
    image.save(out, form, **options | animation)
    return _picture(form, out.getvalue())
