"""An origin that serves the files of one folder from memory, whatever the query string is."""

import asyncio
import mimetypes
import os
import sys
from pathlib import Path

import uvloop

from unfurld.ops.load.http_server import NOT_FOUND, OriginRequest, OriginResponse
from unfurld.ops.load.origin import protocol_factory


def _read_files(folder: Path) -> dict[str, OriginResponse]:
    """A file whose name has no extension is a web page."""
    return {
        f"/{path.relative_to(folder)}": OriginResponse(
            path.read_bytes(), mimetypes.guess_type(path)[0] or "text/html"
        )
        for path in folder.rglob("*")
        if path.is_file()
    }


async def _serve(responses: dict[str, OriginResponse]) -> None:
    def handle(request: OriginRequest) -> OriginResponse:
        return responses.get(request.target.partition("?")[0], NOT_FOUND)

    loop = asyncio.get_running_loop()
    server = await loop.create_server(protocol_factory(handle), "127.0.0.1", 0)
    print(server.sockets[0].getsockname()[1], 1, flush=True)  # `running_origin` waits for this.
    await asyncio.to_thread(os.read, sys.stdin.fileno(), 1)  # The input closes with the parent.


if __name__ == "__main__":
    uvloop.run(_serve(_read_files(Path(sys.argv[1]))))
