"""The output of a bulk run, as JSON Lines. It is also all the state that resuming a run needs."""

import fcntl
from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import DecodeError, Struct, json

from unfurld.errors import Failure, OperatorError
from unfurld.frontends.web.formats import error_fields, without_credentials
from unfurld.ops.library.backend import EndpointName

OK = "ok"  # This is counted beside the causes of failure.


class _Written(Struct):
    """The fields of a line that resuming needs."""

    type: str
    original_url: str
    cause: str = OK
    version: str | None = None  # Only an oEmbed reply has it.


def line_for(endpoint: EndpointName, url: str, result: bytes | Failure) -> bytes:
    """Every line has `original_url`, by which it can be matched with its input."""
    if isinstance(result, Failure):
        return json.encode(error_fields(result, _encodable(url)) | {"cause": result.cause}) + b"\n"
    if endpoint == "oembed":
        return b'%b,"original_url":%b}\n' % (result[:-1], json.encode(url))
    return result + b"\n"


def open_output(path: str, resume: bool) -> BinaryIO:
    file = open(path, "ab")  # noqa: SIM115 (The caller closes it.)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        problem = "is being written by another run"
    else:
        if resume or not (file.seekable() and file.tell()):
            return file
        problem = "is not empty. Add --resume to continue it, or delete it to start again"
    file.close()
    raise OperatorError(f"{path} {problem}")


def skip_written(path: str, urls: Iterator[str], endpoint: EndpointName) -> Counter[str]:
    """Advance `urls` past those that the file has, and count their lines by cause.

    A last line that was cut short is removed, so its URL is fetched again.
    """
    counts, size = Counter[str](), 0
    with open(path, "r+b") as file:
        for number, line in enumerate(file, 1):
            if _is_cut_short(line):
                file.truncate(size)
                break
            try:
                written = json.decode(line, type=_Written)
            except DecodeError, UnicodeError:
                raise _cannot_resume(path, number, "was not written by this command") from None
            url = next(urls, None)
            if url is None:
                raise _cannot_resume(path, number, "is past the end of the list")
            if written.original_url not in (url, without_credentials(_encodable(url))):
                raise _cannot_resume(path, number, f"is for another URL than {url!r}")
            if written.type != "error" and bool(written.version) != (endpoint == "oembed"):
                flag = "without" if written.version else "with"
                raise _cannot_resume(path, number, f"was written {flag} --extract")
            counts[written.cause] += 1
            size += len(line)
    return counts


def _is_cut_short(line: bytes) -> bool:
    """Another program's JSON may lack its last newline too, and must not be removed."""
    if line.endswith(b"\n") or not line.startswith(b"{"):
        return False
    try:
        return "original_url" in json.decode(line)
    except DecodeError, UnicodeError:
        return True


def _cannot_resume(path: str, number: int, problem: str) -> OperatorError:
    return OperatorError(f"--resume: line {number} of {path} {problem}")


def _encodable(url: str) -> str:
    """A command's argument may hold bytes that are not UTF-8."""
    return url.encode(errors="replace").decode()
