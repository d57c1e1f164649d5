"""EXIF orientation. Cameras store pixels unrotated, so the displayed size may differ."""

from PIL import ExifTags, Image

_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SWAPS_AXES = [_TRANSPOSES[orientation] for orientation in (5, 6, 7, 8)]

Size = tuple[int, int]


def exif_transpose(exif: bytes | None) -> Image.Transpose | None:
    """Return the transpose that makes it upright. Like browsers, ignore XMP and damaged EXIF."""
    if not exif:
        return None
    try:
        tags = Image.Exif()
        tags.load(exif)
        return _TRANSPOSES.get(tags.get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


def oriented_size(size: Size, transpose: Image.Transpose | None) -> Size:
    return (size[1], size[0]) if transpose in _SWAPS_AXES else size
