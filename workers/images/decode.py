"""Decodes untrusted images within limits, because a small file can be a decompression bomb."""

import io
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from PIL import Image, ImageCms
from PIL.JpegImagePlugin import JpegImageFile

from unfurld.errors import Cause, Failure
from unfurld.workers.files.sniff import convertible_format, image_format
from unfurld.workers.images.bounded_reader import BoundedReader
from unfurld.workers.images.orientation import Size
from unfurld.workers.images.png import FastPngFile

_MAX_SCANS = 64  # A progressive JPEG has about ten. Thousands would take minutes to decode.
_MAX_SEGMENTS = 1000
_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, 0xD9
_MAX_SIDE = 65_535  # Each row costs memory, however narrow the image is.
_PROFILED_MODES = {"RGB": "RGB", "RGBA": "RGBA", "CMYK": "RGB"}
_PNG_PLUGIN = "FAST-PNG"

Image.register_open(_PNG_PLUGIN, FastPngFile)


@contextmanager
def open_image(data: bytes, max_pixels: int) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so any error inside the `with` block also becomes a `Failure`."""
    plugin = _load_plugin(image_format(data) or convertible_format(data))
    # Pillow raises at twice this number, and also checks an icon's images and a GIF's frames.
    previous, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, (max_pixels + 1) // 2
    try:
        reader = BoundedReader(data, 20_000 + len(data) // 16)
        with Image.open(reader, formats=[plugin]) as image:
            if max(image.size) > _MAX_SIDE:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        limits = f"{max_pixels:,} pixels, or {_MAX_SIDE:,} on a side"
        raise Failure(Cause.TOO_LARGE, f"The image has more than {limits}") from None
    except Exception as error:
        raise Failure(Cause.NOT_AN_IMAGE, "The image is damaged or cut short") from error
    finally:
        Image.MAX_IMAGE_PIXELS = previous


def not_an_image() -> Failure:
    formats = "JPEG, PNG, GIF, WebP, AVIF, BMP, TIFF, HEIC, ICO or SVG"
    return Failure(Cause.NOT_AN_IMAGE, f"This is not a {formats} image")


def _load_plugin(format_name: str | None) -> str:
    """Load only this format's plugin, so that no other decoder sees the untrusted bytes."""
    if format_name is None or format_name == "svg":
        raise not_an_image()
    if format_name == "heif":
        try:
            import_module("pillow_heif").register_heif_opener(thumbnails=False)
        except ImportError:
            message = "HEIC images need the `heic` extra: pip install '.[heic]'"
            raise Failure(Cause.NOT_AN_IMAGE, message) from None
    else:
        import_module(f"PIL.{'WebP' if format_name == 'webp' else format_name.title()}ImagePlugin")
    return _PNG_PLUGIN if format_name == "png" else format_name.upper()


def set_draft_scale(image: Image.Image, data: bytes, min_size: Size) -> tuple[float, float]:
    """Make a JPEG decode at 1/2, 1/4 or 1/8 scale. Return its exact, fractional size."""
    if not isinstance(image, JpegImageFile):
        return image.size
    full_width = image.width
    drafted = image.draft(None, min_size)
    width, height = drafted[1][2:] if drafted else image.size
    if image.info.get("progressive"):
        # Subsampled chroma needs its detail even at 1/8, so only full-size components lose it.
        max_sampling = max(sampling for _, sampling, _, _ in image.layer)
        components = [name for name, sampling, _, _ in image.layer if sampling == max_sampling]
        image.fp = io.BytesIO(_drop_ac_scans(data, components if width * 8 == full_width else ()))
    return width, height


def resamplable(image: Image.Image) -> Image.Image:
    """Convert to a mode that Pillow can resample: L, RGB, RGBA or CMYK."""
    if image.mode.startswith("I"):  # `convert` would clip 16-bit grey levels.
        return image.point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert to sRGB, so that the colours stay right without the ICC profile."""
    if profile and image.mode in _PROFILED_MODES:
        with suppress(ImageCms.PyCMSError, OSError):  # Browsers ignore a broken profile too.
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not (source.profile.profile_description or "").startswith("sRGB"):
                target, mode = ImageCms.createProfile("sRGB"), _PROFILED_MODES[image.mode]
                image = ImageCms.profileToProfile(image, source, target, outputMode=mode) or image
    return image.convert("RGB") if image.mode == "CMYK" else image


def _drop_ac_scans(data: bytes, components: Collection[int]) -> bytes:
    """Empty a progressive JPEG's AC scans, which hold the detail within each 8 by 8 block.

    At 1/8 scale a block is one pixel, so the result is the same and most of the file is never
    decoded. The scan headers are kept, because libjpeg would blur the image without them.
    """
    kept, copied_to, offset, scans, in_ac_scan = [], 0, 2, 0, False
    for _ in range(_MAX_SEGMENTS):
        marker = _MARKER.search(data, offset)
        if marker is None:
            raise ValueError("no end marker")
        if in_ac_scan:
            kept.append(data[copied_to:offset])
            copied_to = marker.start()
        kind, start = marker[0][1], marker.end()
        if kind == _END_OF_IMAGE:
            return b"".join([*kept, data[copied_to:start]])
        offset, in_ac_scan = start + int.from_bytes(data[start : start + 2]), False
        if kind == _START_OF_SCAN:
            if (scans := scans + 1) > _MAX_SCANS:
                break
            component, first_coefficient = data[start + 3], data[offset - 3]
            in_ac_scan = first_coefficient > 0 and component in components
    raise ValueError("too many scans")
