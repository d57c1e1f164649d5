"""Lanczos resampling. pic-scale uses SIMD, and is about five times as fast as Pillow."""

import pic_scale
from PIL import Image

from unfurld.workers.images.orientation import Size

# A large image is first reduced by averaging, to no less than this many times the final size.
_REDUCING_GAP = 2


def resample(image: Image.Image, box: tuple[float, float, float, float], size: Size) -> Image.Image:
    """Resize the part of the image that is inside `box`."""
    scale = min((box[2] - box[0]) / size[0], (box[3] - box[1]) / size[1])
    # pic-scale has no CMYK mode and takes whole pixels only. Rounding the box moves an edge by up
    # to half a source pixel, which would be visible in an enlarged image.
    if scale <= 1 or image.mode == "CMYK":
        return image.resize(size, Image.Resampling.LANCZOS, box, _REDUCING_GAP)
    left, top, right, bottom = map(round, box)
    if (factor := int(scale / _REDUCING_GAP)) > 1:
        image = image.reduce(factor, (left, top, right, bottom))
    elif (right - left, bottom - top) != image.size:
        image = image.crop((left, top, right, bottom))
    resized: Image.Image = pic_scale.resize(image, size, pic_scale.Resampling.LANCZOS)
    return resized
