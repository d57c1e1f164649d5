"""Reads settings from `UNFURLD_*` variables, and from the files that hold secrets."""

import json
import logging
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import inspect

from unfurld.errors import OperatorError
from unfurld.settings.catalogue import SettingInfo, catalogue

log = logging.getLogger(__name__)

CONFIG_VARIABLE = "UNFURLD_CONFIG"
_PREFIX = "UNFURLD_"
# Kubernetes and Docker set these for a service whose name starts with "unfurld".
_SERVICE_LINK = re.compile(
    r"\w+_(?:SERVICE_(?:HOST|PORT\w*)|PORT_\d+_(?:TCP|UDP|SCTP)\w*)=|\w+_PORT=(?:tcp|udp|sctp)://"
)
# A MongoDB or cluster URL contains commas, so only a new scheme starts the next tier.
_TIER_SEPARATOR = re.compile(r"[\s,]+(?=[\w+]+://)")
_NAMED_KEY = re.compile(r"([^:\s]+)\s*:\s*(\S+)")


@cache
def _settings_by_variable() -> Mapping[str, SettingInfo]:
    settings = {entry.variable: entry for entry in catalogue() if entry.variable}
    return settings | {"UNFURLD_TIERS": settings["UNFURLD_TIER"]}


def read_variables(environment: Mapping[str, str]) -> Iterator[tuple[str, SettingInfo, Any]]:
    """Yield each variable that gives a setting, with that setting and its value."""
    settings = _settings_by_variable()
    for variable, text in environment.items():
        if not variable.startswith(_PREFIX) or variable == CONFIG_VARIABLE or not text.strip():
            continue
        if _SERVICE_LINK.match(f"{variable}={text}"):
            continue
        plain = variable if variable in settings else variable.removesuffix("_FILE")
        if plain not in settings:
            _report_unknown(variable, [*settings, CONFIG_VARIABLE])
            continue
        if plain != variable:
            if environment.get(plain, "").strip():
                raise OperatorError(f"{variable}: {plain} is set too; keep only one of them")
            text = read_text(text.strip(), variable)
        yield variable, settings[plain], parse_value(settings[plain], text, variable)


def read_text(path: str, origin: str) -> str:
    """`origin` is the variable or the setting that named the file."""
    try:
        content = Path(path).expanduser().read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise OperatorError(f"{origin}: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise OperatorError(f"{origin}: {path} is not UTF-8 text; save it as UTF-8") from None


def parse_value(setting: SettingInfo, text: str, origin: str) -> Any:
    """Parse the text of a variable or of a secret's file."""
    text = text.strip()
    if isinstance(setting.kind, inspect.BoolType):
        return {"yes": True, "on": True, "no": False, "off": False}.get(text.lower(), text)
    if not isinstance(setting.kind, inspect.CollectionType | inspect.DictType):
        return text
    if text.startswith(("[", "{")):
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            problem = f"this is not a TOML list or table. A good value is {setting.example()}"
            raise OperatorError(f"{origin}: {problem}") from None
    text = re.sub(r"(?m)(?:^|\s)#.*", "", text)
    parts = _TIER_SEPARATOR.split(text) if setting.name == "tiers" else re.split("[,\r\n]", text)
    items = [part.strip() for part in parts if part.strip()]
    return _api_keys(items, origin) if setting.name == "api.keys" else items


def _api_keys(items: list[str], origin: str) -> list[dict[str, str]]:
    items = [part for item in items for part in re.split(r";(?=[\w-]+:)", item)]
    matches = [_NAMED_KEY.fullmatch(item) for item in items]
    if matches == [None] and len(items[0].split()) == 1:
        return [{"name": "default", "key": items[0]}]
    if not (matches and all(matches)):
        raise OperatorError(
            f"{origin}: give one secret, or a name for each, as in blog:SECRET,chat:SECRET"
        )
    return [{"name": match[1], "key": match[2]} for match in matches if match]


def _report_unknown(variable: str, known: Iterable[str]) -> None:
    """A likely typo is an error. Other names may belong to a script or a container runtime."""
    names = [name.removeprefix(_PREFIX) for name in known]
    if similar := get_close_matches(variable.removeprefix(_PREFIX), names, 1, 0.74):
        raise OperatorError(f"{variable}: no such setting; did you mean {_PREFIX}{similar[0]}?")
    log.warning("%s is not a setting, and is ignored", variable)
