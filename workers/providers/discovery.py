"""oEmbed endpoints that a site announces for itself."""

import re
from urllib.parse import unquote

from unfurld.urls import web_url

# Best first.
OEMBED_TYPES = ("application/json+oembed", "text/xml+oembed", "application/xml+oembed")
_LINK = re.compile(r'<([^<>]*+)>((?:[^<"]++|"[^"]*+")*+)')
_TYPE = re.compile(r';\s*+type\s*+=\s*+"?([\w/+]++)', re.IGNORECASE)
# The second is how WordPress spells its API without pretty links; the third is WordPress.com.
_WORDPRESS = re.compile(
    r"/wp-json/oembed/|[?&]rest_route=/oembed/|^https?://public-api\.wordpress\.com/oembed"
)


def from_link_header(header: str, base: str) -> str | None:
    """The endpoint in a `Link` header, or in several joined by commas."""
    if "oembed" not in header.lower():
        return None
    targets: dict[str, str] = {}
    for target, parameters in _LINK.findall(header):
        if (kind := _TYPE.search(parameters)) and (url := web_url(base, target)):
            targets.setdefault(kind[1].lower(), url)
    return next((targets[kind] for kind in OEMBED_TYPES if kind in targets), None)


def is_usable_endpoint(endpoint: str) -> bool:
    """WordPress offers an embed for every post, which says less than the post's own tags."""
    return not _WORDPRESS.search(unquote(endpoint))
