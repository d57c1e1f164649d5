"""The functions that run in the process pool. They import lazily, so that workers stay small."""

from importlib import import_module

from unfurld.records import Color, Picture, Transform
from unfurld.workers.extract.data_types import Document, Extraction


def preload() -> None:
    """Import the libraries before the first call, whose caller would otherwise wait for them."""
    for module in "extract.article", "images.analyse", "images.transform":
        import_module(f"unfurld.workers.{module}")


def read_article(document: Document) -> Extraction:
    from unfurld.workers.extract import article

    return article.read_article(document)


def analyse_all(images: list[bytes], max_pixels: int) -> list[tuple[list[Color], float] | None]:
    from unfurld.workers.images.analyse import analyse

    return [analyse(image, max_pixels) for image in images]


def transform(image: bytes, how: Transform, max_pixels: int) -> Picture:
    from unfurld.workers.images.transform import transform

    return transform(image, how, max_pixels)
