"""Encodes replies and errors as JSON, JSONP or XML, which are the formats of Embedly's API."""

import math
import re
from collections.abc import Mapping
from html import escape
from typing import Any

import msgspec

from unfurld.errors import Cause, Failure
from unfurld.frontends.web.query import Arguments
from unfurld.frontends.web.reply import Reply

_XML = "text/xml; charset=utf-8"
_JAVASCRIPT = "application/javascript; charset=utf-8"
CALLBACK = re.compile(r"[A-Za-z_$][A-Za-z0-9_$.\[\]]*")

_XML_DECLARATION = b'<?xml version="1.0" encoding="utf-8" standalone="yes"?>\n'
_INVALID_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CREDENTIALS = re.compile(r"^(\s*(?:[a-zA-Z]+:)?//)[^/?#]*@")


class Format(msgspec.Struct, frozen=True, gc=False):
    """Encodes replies as Embedly does. A route with other errors or encoding uses a subclass."""

    xml: bool = False
    callback: str = ""

    @classmethod
    def choose(cls, name: str, callback: str) -> Format:
        """`name` is the `format` argument, and may be empty."""
        return cls(name == "xml", callback)

    def error_status(self, failure: Failure) -> int:
        return failure.status

    def error_fields(self, failure: Failure, url: str | None) -> dict[str, Any]:
        return error_fields(failure, url)

    def encode(self, fields: Mapping[str, Any]) -> bytes:
        """Encode one object. `join` makes a batch of several, and `wrap` completes the body."""
        if not self.xml:
            return msgspec.json.encode(fields)
        return f"<oembed>{_INVALID_IN_XML.sub('', _xml_content(fields))}</oembed>".encode()

    def join(self, objects: list[bytes]) -> bytes:
        if self.xml:
            return b"<oembeds>%b</oembeds>" % b"".join(objects)
        return b"[%b]" % b",".join(objects)

    def wrap(self, reply: Reply) -> Reply:
        """Add the XML declaration or the JSONP call around the reply's encoded objects."""
        if self.xml:
            reply.body, reply.content_type = _XML_DECLARATION + reply.body, _XML
        elif self.callback:
            # Older JavaScript treats U+2028 and U+2029 as line breaks, even inside a string.
            body = reply.body.replace(b"\xe2\x80\xa8", rb"\u2028")
            body = body.replace(b"\xe2\x80\xa9", rb"\u2029")
            reply.body = b"%b(%b)" % (self.callback.encode(), body)
            # A browser runs the script only if the status is 200, so errors get it too.
            reply.content_type, reply.status = _JAVASCRIPT, 200
        return reply


def _xml_content(value: object) -> str:
    if not isinstance(value, Mapping):
        return escape(str(value), quote=False)
    return "".join(f"<{name}>{_xml_content(child)}</{name}>" for name, child in value.items())


def parse_format(
    arguments: Arguments, xml_allowed: bool, format_class: type[Format] = Format
) -> Format:
    name, callback = arguments.get("format", "").lower(), arguments.get("callback", "")
    if name not in ("", "json") and not (name == "xml" and xml_allowed):
        allowed = "json or xml" if xml_allowed else "json"
        raise Failure(Cause.BAD_FORMAT, f"format must be {allowed} on this endpoint")
    if callback and name == "xml":
        raise Failure(Cause.BAD_REQUEST, "callback cannot be used with format=xml")
    if callback and not CALLBACK.fullmatch(callback):
        raise Failure(Cause.BAD_REQUEST, "callback must be the name of a JavaScript function")
    return format_class.choose(name, callback)


def error_format(
    arguments: Arguments, xml_allowed: bool, format_class: type[Format] = Format
) -> Format:
    """Like `parse_format`, but it never raises, because the error may be in these arguments."""
    name, callback = arguments.get("format", "").lower(), arguments.get("callback", "")
    if xml_allowed and name == "xml":
        return format_class.choose("json" if callback else "xml", "")
    return format_class.choose(name and "json", callback if CALLBACK.fullmatch(callback) else "")


def without_credentials(url: str) -> str:
    return _CREDENTIALS.sub(r"\1", url) if "@" in url else url


def error_fields(failure: Failure, url: str | None = None) -> dict[str, Any]:
    fields = {"type": "error", "error_code": failure.status, "error_message": failure.message}
    if failure.cause.is_unsafe:
        fields |= {"safe": False, "safe_type": failure.cause.value}
    if url is not None:
        fields["url"] = fields["original_url"] = without_credentials(url)
    return fields


def error_reply(failure: Failure, reply_format: Format, url: str | None = None) -> Reply:
    body = reply_format.encode(reply_format.error_fields(failure, url))
    reply = Reply(body, status=reply_format.error_status(failure))
    reply.headers = headers = {"X-Error-Cause": failure.cause.value}
    if failure.status in (429, 503) or failure.retry_after:  # The target may have asked to wait.
        headers["Retry-After"] = str(math.ceil(failure.retry_after or 1))
    return reply_format.wrap(reply)
