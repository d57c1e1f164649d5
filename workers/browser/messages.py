"""A page's requests and our responses, and their forms in the DevTools protocol."""

from base64 import b64decode, b64encode
from collections.abc import Sequence

from msgspec import Struct

from unfurld.workers.browser.chromium import Message


class PageRequest(Struct, frozen=True):
    url: str
    fragment: str  # It starts with "#", unless it is empty.
    method: str
    headers: dict[str, str]  # Names are in lower case.
    body: bytes
    resource_type: str  # This is Chromium's name for it, such as "Script" or "Image".
    is_navigation: bool  # It asks for the top-level page, or for a hop on the way there.

    @classmethod
    def of(cls, event: Message, main_frame: str) -> PageRequest:
        request, resource_type = event["request"], event["resourceType"]
        parts = request.get("postDataEntries", ())
        return cls(
            url=request["url"],
            fragment=request.get("urlFragment", ""),
            method=request["method"],
            headers={name.lower(): value for name, value in request["headers"].items()},
            body=b"".join(b64decode(part.get("bytes", "")) for part in parts),
            resource_type=resource_type,
            is_navigation=resource_type == "Document" and event.get("frameId") == main_frame,
        )


class PageResponse(Struct, frozen=True):
    status: int
    header_lines: Sequence[bytes]  # Each is "Name: value", in whatever encoding the origin used.
    body: bytes = b""

    def parameters(self) -> Message:
        return {
            "responseCode": self.status,
            "responsePhrase": "OK",  # Without a phrase, Chromium rejects an unknown status.
            "binaryResponseHeaders": b64encode(b"\0".join(self.header_lines)).decode(),
            "body": b64encode(self.body).decode(),
        }
