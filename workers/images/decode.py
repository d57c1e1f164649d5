"""Opening a stranger's image within a budget, and getting plain pixels out of it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from PIL import Image, ImageCms
from PIL.JpegImagePlugin import JpegImageFile

from unfurld.errors import Cause, Failure
from unfurld.workers.files.sniff import image_format
from unfurld.workers.images.orientation import Size
from unfurld.workers.images.progressive import without_detail
from unfurld.workers.images.reader import BoundedReader

_MAX_SIDE = 65_535  # Each row costs memory, however narrow.
_PROFILED_MODES = {"RGB": "RGB", "RGBA": "RGBA", "CMYK": "RGB"}


@contextmanager
def opened(data: bytes, max_pixels: int) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so whatever goes wrong within the block becomes a `Failure`."""
    form = image_format(data)
    if form is None or form == "svg":
        raise not_an_image()
    # Only the reader for this format is loaded, and no other gets to see the bytes.
    import_module(f"PIL.{'WebP' if form == 'webp' else form.title()}ImagePlugin")
    # Pillow refuses twice this number, also in an icon's inner image and a GIF's later frames.
    usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, (max_pixels + 1) // 2
    try:
        reader = BoundedReader(data, 20_000 + len(data) // 16)
        with Image.open(reader, formats=[form.upper()]) as image:
            if max(image.size) > _MAX_SIDE:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        limits = f"{max_pixels:,} pixels, or {_MAX_SIDE:,} on a side"
        raise Failure(Cause.TOO_LARGE, f"The image has more than {limits}") from None
    except Exception as error:
        raise Failure(Cause.NOT_AN_IMAGE, "The image is damaged or cut short") from error
    finally:
        Image.MAX_IMAGE_PIXELS = usual


def not_an_image() -> Failure:
    return Failure(Cause.NOT_AN_IMAGE, "This is not a JPEG, PNG, GIF, WebP, AVIF, ICO or SVG image")


def draft(image: Image.Image, data: bytes, least: Size) -> tuple[float, float]:
    """Have a JPEG decoded at a half, a quarter or an eighth. Return the exact size it then has."""
    if not isinstance(image, JpegImageFile):
        return image.size
    full_width = image.width
    drafted = image.draft(None, least)
    width, height = drafted[1][2:] if drafted else image.size
    if image.info.get("progressive"):
        # Subsampled colour needs its detail even at an eighth, so only the finest layers lose it.
        finest = max(across for _, across, _, _ in image.layer)
        layers = [name for name, across, _, _ in image.layer if across == finest]
        image.fp = io.BytesIO(without_detail(data, layers if width * 8 == full_width else ()))
    return width, height


def smooth(image: Image.Image) -> Image.Image:
    """The image in a mode that can be resampled: L, RGB, RGBA or CMYK."""
    if image.mode.startswith("I"):  # Sixteen bits of grey, which `convert` would clip.
        return image.point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """The same colours, in a form that needs no profile."""
    if profile and image.mode in _PROFILED_MODES:
        with suppress(ImageCms.PyCMSError, OSError):  # Browsers ignore a broken profile too.
            source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if not (source.profile.profile_description or "").startswith("sRGB"):
                target, mode = ImageCms.createProfile("sRGB"), _PROFILED_MODES[image.mode]
                image = ImageCms.profileToProfile(image, source, target, outputMode=mode) or image
    return image.convert("RGB") if image.mode == "CMYK" else image
