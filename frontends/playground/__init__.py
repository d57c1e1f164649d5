"""Serves the playground at `/`, under a Content Security Policy that blocks untrusted scripts."""

import secrets
from functools import partial
from html import escape
from importlib.resources import files
from string import Template

import msgspec

from unfurld.frontends.router import Route
from unfurld.frontends.web.reply import HTML, Reply
from unfurld.frontends.web.request import Request
from unfurld.settings.api import ApiSettings

_STATIC = files(__name__) / "static"
_ASSET_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

# No remote images are allowed, because the playground loads them all through /1/display.
_PLAYGROUND_CSP = (
    "style-src 'self'; img-src 'self' blob:; connect-src 'self'; frame-src http: https:; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types inert"
)
# The frame that shows embed HTML gets an opaque origin, and runs no script but its own.
_FRAME_CSP = (
    "style-src 'unsafe-inline'; img-src http: https: data:; media-src http: https:; "
    "frame-ancestors 'self'; sandbox allow-scripts allow-popups allow-popups-to-escape-sandbox"
)


def playground_routes(settings: ApiSettings, force_interval_seconds: float = 5) -> dict[str, Route]:
    farm = msgspec.json.encode(
        {
            "needsKey": bool(settings.keys),
            "samples": settings.sample_urls,
            "forceIntervalSeconds": force_interval_seconds,
            "maxBatchUrls": settings.max_batch_urls,
        }
    )
    handlers = {
        "/": partial(_page, "index.html", _PLAYGROUND_CSP, farm=escape(farm.decode())),
        "/playground/frame": partial(_page, "frame.html", _FRAME_CSP),
    }
    for file in _STATIC.iterdir():
        if content_type := _ASSET_TYPES.get(file.name.rpartition(".")[2]):
            handlers[f"/playground/{file.name}"] = partial(_asset, file.name, content_type)
    return {path: Route(handler, needs_key=False) for path, handler in handlers.items()}


def _page(name: str, csp: str, _: Request, **values: str) -> Reply:
    nonce = secrets.token_urlsafe(16)  # Allowing scripts from 'self' would also allow our JSONP.
    html = Template((_STATIC / name).read_text("utf-8")).substitute(values, nonce=nonce)
    headers = {
        "Content-Security-Policy": f"default-src 'none'; script-src 'nonce-{nonce}'; "
        f"base-uri 'none'; form-action 'none'; {csp}",
        # Players and referrer allow-lists need the origin, but the query would reveal the lookup.
        "Referrer-Policy": "strict-origin",
    }
    return Reply(html.encode(), HTML, headers=headers)


def _asset(name: str, content_type: str, _: Request) -> Reply:
    return Reply((_STATIC / name).read_bytes(), f"{content_type}; charset=utf-8", max_age=0)
