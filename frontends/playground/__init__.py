"""The playground at `/`: static files, and the policies that keep a page's script out of them."""

import secrets
from functools import partial
from html import escape
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

import msgspec

from unfurld.frontends.web.reply import Reply
from unfurld.frontends.web.request import Request

if TYPE_CHECKING:
    from unfurld.frontends.frontend import Frontend

_STATIC = files(__name__) / "static"
_ASSET_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

# Scripts go by nonce, since 'self' would let in JSONP. Images come through /1/display.
_PLAYGROUND_POLICY = (
    "style-src 'self'; img-src 'self' blob:; connect-src 'self'; frame-src http: https:; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types inert"
)
# The page that shows embed HTML has no origin, and runs no script but its own.
_FRAME_POLICY = (
    "style-src 'unsafe-inline'; img-src http: https: data:; media-src http: https:; "
    "frame-ancestors 'self'; sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox"
)


def install(frontend: "Frontend") -> None:
    def playground(_: Request) -> Reply:
        api = frontend.settings.api
        farm = msgspec.json.encode({"keyed": bool(api.keys), "samples": api.sample_urls})
        return _page("index.html", _PLAYGROUND_POLICY, farm=escape(farm.decode()))

    def frame(_: Request) -> Reply:
        return _page("frame.html", _FRAME_POLICY)

    frontend.add_route("/", ["GET"], playground, keyed=False)
    frontend.add_route("/playground/frame", ["GET"], frame, keyed=False)
    for file in _STATIC.iterdir():
        if content_type := _ASSET_TYPES.get(file.name.rpartition(".")[2]):
            handler = partial(_asset, file.name, content_type)
            frontend.add_route(f"/playground/{file.name}", ["GET"], handler, keyed=False)


def _page(name: str, policy: str, **values: str) -> Reply:
    nonce = secrets.token_urlsafe(16)
    html = Template((_STATIC / name).read_text("utf-8")).substitute(values, nonce=nonce)
    headers = {
        "Content-Security-Policy": f"default-src 'none'; script-src 'nonce-{nonce}'; "
        f"base-uri 'none'; form-action 'none'; {policy}",
        # Players and keys' referrer lists need the origin. The rest says what was looked up.
        "Referrer-Policy": "strict-origin",
    }
    return Reply(html.encode(), "text/html; charset=utf-8", headers=headers)


def _asset(name: str, content_type: str, _: Request) -> Reply:
    return Reply((_STATIC / name).read_bytes(), f"{content_type}; charset=utf-8", max_age=0)
