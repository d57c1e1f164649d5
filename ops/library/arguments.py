"""The endpoints' arguments as keyword arguments, and their conversion to a call.

Values are passed on as text, so the endpoints' own code validates them. The names are listed for
type checkers and to catch typos, and a test keeps them in agreement with the OpenAPI document.
"""

from collections.abc import Mapping
from typing import Literal, TypedDict
from urllib.parse import urlencode

from unfurld.frontends.render.options import ContentFormat, Layout, Theme
from unfurld.wire import SuppliedPage

Html = str | bytes | bytearray | memoryview


class Arguments(TypedDict, total=False):
    force: bool | None
    wait: float | None
    lang: str | None
    render: bool | None
    screenshot: bool | None
    maxwidth: int | None
    maxheight: int | None
    width: int | None
    height: int | None
    words: int | None
    chars: int | None
    content_format: ContentFormat | None
    autoplay: bool | None
    videosrc: bool | None
    allowscripts: bool | None
    nostyle: bool | None
    frame: bool | None
    secure: bool | None
    image_method: Literal["resize", "crop", "fill"] | None
    image_width: int | None
    image_height: int | None
    image_grow: bool | None
    image_color: str | None
    image_error_url: str | None
    card: bool | None
    layout: Layout | None
    theme: Theme | None


def to_query(arguments: Mapping[str, object]) -> str:
    for name in arguments:
        if name not in Arguments.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
    return urlencode({name: value for name, value in arguments.items() if value is not None})


def to_page(html: Html | None) -> SuppliedPage | None:
    if html is None:
        return None
    if isinstance(html, str):  # The text is already decoded, so the page's own charset is wrong.
        return SuppliedPage(html.encode(errors="replace"), "text/html; charset=utf-8")
    if isinstance(html, (bytes, bytearray, memoryview)):
        return SuppliedPage(bytes(html), "text/html")
    raise TypeError(f"html must be str or bytes, not {type(html).__name__}")
