"""Finds a feed behind the warnings that a server's script printed before it.

Such output also fixes the Content-Type as HTML, since the script can no longer set its headers.
"""

import re

# Feeds are looked for this far into a body that starts with a warning.
MAX_WARNING_BYTES = 32_000

_WARNING = re.compile(
    rb"(?s:(?:Warning|Notice|Deprecated|Strict Standards)(?:</b>)?: .{0,700}? on line )"
    rb"|database error|PHP Error"
)
_DOCUMENT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml|<!doctype|<html|[{[])", re.IGNORECASE)
# The first group is the start of a page, which may go on to quote a feed.
_PAGE_OR_FEED = re.compile(
    rb"(<!doctype html|<(?:html|head|title|body|textarea|xmp)[\s>])"
    rb"|<\?xml\s[^<>]*>\s*(?:<[?!][^<>]*>\s*){0,5}<(?:rss|feed|rdf:RDF)[\s>]"
    rb'|<rss\s+(?:version|xmlns)|<(?:feed|rdf:RDF)\s+xmlns|\{\s*"version":\s*"[^"]{0,20}jsonfeed',
    re.IGNORECASE,
)


def starts_with_warning(start: bytes) -> bool:
    return not _DOCUMENT_START.match(start) and bool(_WARNING.search(start, 0, 1024))


def without_warnings(content_type: str, body: bytes) -> bytes:
    """Return the feed that follows any stray output, or else all of the body."""
    is_stray = starts_with_warning(body) or (
        content_type.partition(";")[0].endswith(("xml", "json")) and not _DOCUMENT_START.match(body)
    )
    found = _PAGE_OR_FEED.search(body, 0, MAX_WARNING_BYTES) if is_stray else None
    return body[found.start() :] if found and not found[1] else body
