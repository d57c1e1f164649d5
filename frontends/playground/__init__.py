"""Serves the playground at `/`, under a Content Security Policy that blocks untrusted scripts."""

import secrets
from functools import partial
from html import escape
from importlib.resources import files
from string import Template

import msgspec

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.origin_policy import OriginPolicy
from unfurld.frontends.router import Route
from unfurld.frontends.web.reply import HTML, Reply
from unfurld.frontends.web.request import Request, query_key
from unfurld.settings.api import ApiSettings
from unfurld.urls import origin_of, parse_url

_STATIC = files(__name__) / "static"
_ASSET_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}

_CSP = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'self'; "
    "connect-src 'self'; worker-src 'self'; frame-src http: https:; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types unfurld live-worker"
)


def playground_routes(settings: ApiSettings, force_interval_seconds: float) -> dict[str, Route]:
    public_url = parse_url(settings.public_url) if settings.public_url else ""
    farm = {
        "needsKey": bool(settings.keys),
        "allowsOtherSites": OriginPolicy(settings).cors,
        "publicUrl": public_url,
        "samples": settings.sample_urls,
        "forceIntervalSeconds": force_interval_seconds,
        "maxBatchUrls": settings.max_batch_urls,
    }
    # No other host's images are allowed, because a card loads them all through /1/display.
    csp = f"{_CSP}; img-src 'self' {origin_of(public_url)}".rstrip()
    handlers = {"/": partial(_page, csp, escape(msgspec.json.encode(farm).decode()))}
    for file in _STATIC.iterdir():
        if content_type := _ASSET_TYPES.get(file.name.rpartition(".")[2]):
            handlers[f"/playground/{file.name}"] = partial(_asset, file.name, content_type)
    return {path: Route(handler, needs_key=False) for path, handler in handlers.items()}


def _page(csp: str, farm: str, request: Request) -> Reply:
    # The snippet and the curl line start with the page's own path, so they would give the key away.
    if request.target_key != query_key(request.arguments):
        raise Failure(Cause.NO_ROUTE, "The playground is at /, without the /key/ prefix")
    nonce = secrets.token_urlsafe(16)  # Allowing scripts from 'self' would also allow our JSONP.
    html = Template((_STATIC / "index.html").read_text("utf-8")).substitute(farm=farm, nonce=nonce)
    headers = {
        "Content-Security-Policy": f"script-src 'nonce-{nonce}'; {csp}",
        # Players and referrer allow-lists need the origin, but the query would reveal the lookup.
        "Referrer-Policy": "strict-origin",
    }
    return Reply(html.encode(), HTML, headers=headers)


def _asset(name: str, content_type: str, _: Request) -> Reply:
    return Reply((_STATIC / name).read_bytes(), f"{content_type}; charset=utf-8", max_age=0)
