import io
import random
import struct
import zlib

from PIL import Image, ImageFilter

RED, BLUE = (220, 20, 20), (20, 20, 220)
SVG = b'<svg xmlns="http://www.w3.org/2000/svg" %b>%b</svg>'


def encoded(image, form, orientation=None, **options):
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    out = io.BytesIO()
    image.save(out, form, **options)
    return out.getvalue()


def decoded(picture):
    return Image.open(io.BytesIO(picture.data))


def halves(width=400, height=200):
    """Red on the left, blue on the right."""
    image = Image.new("RGB", (width, height), BLUE)
    image.paste(RED, (0, 0, width // 2, height))
    return image


def noise(width=400, height=300):
    pixels = random.Random(1).randbytes(width * height * 3)
    return Image.frombytes("RGB", (width, height), pixels).filter(ImageFilter.SMOOTH)


def png_claiming(width, height):
    """A small PNG whose header names another size."""
    data = encoded(halves(), "PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def near(pixel, color, within=16):
    return all(abs(got - wanted) <= within for got, wanted in zip(pixel, color, strict=False))
