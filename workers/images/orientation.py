"""Which way up a camera was held."""

from PIL import ExifTags, Image

_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = [_TURNS[orientation] for orientation in (5, 6, 7, 8)]

Size = tuple[int, int]


def turn_for(exif: bytes | None) -> Image.Transpose | None:
    """What sets the image upright. As in browsers, XMP and damaged EXIF do not count."""
    if not exif:
        return None
    try:
        tags = Image.Exif()
        tags.load(exif)
        return _TURNS.get(tags.get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


def turned(size: Size, turn: Image.Transpose | None) -> Size:
    return (size[1], size[0]) if turn in _SIDEWAYS else size
