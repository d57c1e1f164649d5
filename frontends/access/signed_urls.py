"""HMAC-signed URLs for images and frames, which let browsers fetch them without the API key."""

import hmac
import logging
import os
import secrets
import tempfile
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

from unfurld.errors import Cause, Failure, OperatorError
from unfurld.frontends.access.origin_policy import FRAME_PATH
from unfurld.frontends.access.proxies import requested_origin
from unfurld.frontends.web.request import Request
from unfurld.settings.api import ApiSettings
from unfurld.urls import parse_url

log = logging.getLogger(__name__)

_SAME_SECRET = "If another box signed it, give every box the same api.signing_secret"


def _load_or_create_secret(state: Path) -> str:
    path = state / "signing-secret"
    try:
        if not path.exists():
            # Frontends race to create the file. A hard link is atomic, and only the first wins.
            with tempfile.NamedTemporaryFile("w", dir=state) as temp, suppress(FileExistsError):
                temp.write(secrets.token_urlsafe(32))
                temp.flush()
                os.fsync(temp.fileno())
                os.link(temp.name, path)
        secret = path.read_text().strip()
    except OSError as error:
        raise OperatorError(f"state_dir: cannot use {path}: {error.strerror}") from None
    if len(secret) < 16:
        raise OperatorError(f"state_dir: {path} is damaged; delete it to have a new one made")
    return secret


def _base_url(url: str | None) -> str | None:
    return parse_url(url).rstrip("/") if url else None


class Signer:
    def __init__(self, settings: ApiSettings, state: Path) -> None:
        self._public_url = _base_url(settings.public_url)
        self._frame_url = _base_url(settings.frame_url)
        self._trusted_proxies = settings.trusted_proxies
        self._secret = settings.signing_secret or _load_or_create_secret(state)
        self._has_warned = False
        self.serves_frames = bool(self._frame_url)

    @property
    def fingerprint(self) -> str:
        """A hash that identifies the secret. It reveals no more than any signed URL does."""
        return self._signature("fingerprint", {})

    def fallback_origin(self, request: Request) -> str:
        """Return the origin that the caller used, or nothing if `api.public_url` is set.

        It is also noted in the request, so that no cache gives the reply to another origin.
        """
        if not self._public_url:
            request.origin = requested_origin(request, self._trusted_proxies)
        return request.origin

    def signed_url(
        self, path: str, key_name: str, arguments: Mapping[str, object], origin: str = ""
    ) -> str | None:
        """Return the signed URL, or None if neither the settings nor `origin` give a base URL."""
        base = self._frame_url if path == FRAME_PATH else self._public_url or origin
        if not base:
            return None
        signed = {name: str(value) for name, value in arguments.items() if value}
        if key_name:
            signed["by"] = key_name
        query = urlencode(signed | {"sig": self._signature(path, signed)}, quote_via=quote)
        return f"{base}{path}?{query}"

    def verifies(self, path: str, arguments: Mapping[str, str]) -> bool:
        signed = dict(arguments)
        given = signed.pop("sig", "").encode()
        return hmac.compare_digest(given, self._signature(path, signed).encode())

    def check(self, path: str, arguments: Mapping[str, str]) -> None:
        if self.verifies(path, arguments):
            return
        # Readers see only a broken image, so the operator is told too. Once is enough, and keeps
        # callers from flooding the log.
        if not self._has_warned:
            self._has_warned = True
            log.warning("A signed URL was refused. %s", _SAME_SECRET)
        raise Failure(Cause.FORBIDDEN, f"The URL's signature is missing or wrong. {_SAME_SECRET}")

    def _signature(self, path: str, arguments: Mapping[str, str]) -> str:
        message = f"{path}?{urlencode(sorted(arguments.items()))}".encode()
        digest = hmac.digest(self._secret.encode(), message, "sha256")
        return urlsafe_b64encode(digest[:18]).decode()
