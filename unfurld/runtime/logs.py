"""Logging to standard error. Each event is one escaped line, which prevents log injection."""

import json
import logging
from datetime import UTC, datetime

from unfurld.settings.logs import LogSettings


class _LineFormatter(logging.Formatter):
    def __init__(self, role: str, as_json: bool) -> None:
        super().__init__()
        self._role, self._as_json = role, as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = super().format(record)  # This includes any traceback.
        if self._as_json:
            return json.dumps(
                {
                    "time": time,
                    "level": record.levelname.lower(),
                    "role": self._role,
                    "pid": record.process,
                    "logger": record.name,
                    "message": message,
                }
            )
        return f"{time} {record.levelname} {self._role}[{record.process}] {printable(message)}"


def printable(text: str) -> str:
    """Escape line breaks, terminal control codes and other unprintable characters."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def configure(settings: LogSettings, role: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_LineFormatter(role, as_json=settings.format == "json"))
    # Below the error level, libraries log whole requests and pages.
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("unfurld").setLevel(settings.level.upper())
    logging.captureWarnings(True)
