"""Loads settings. Flags override `UNFURLD_*` variables, which override the TOML file."""

import json
import logging
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from unfurld.errors import OperatorError
from unfurld.settings import Settings
from unfurld.settings.catalogue import SettingInfo, catalogue

log = logging.getLogger(__name__)

Table = dict[str, Any]

# A MongoDB or cluster URL contains commas, so only a new scheme starts the next tier.
_TIER_SEPARATOR = re.compile(r"[\s,]+(?=[\w+]+://)")
_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)


class Sources(NamedTuple):
    """A command's flags and config path. Each load reads the file again, for reloads."""

    flags: Table
    config: str | None = None

    def load(self) -> Settings:
        table = _merged(self._file(), _from_environment(os.environ))
        return settings_from(_merged(table, self.flags))

    def state_dir(self) -> str:
        """Skip validation, so that commands can reach a farm even while its config is invalid."""
        given = self.flags.get("state_dir") or os.environ.get("UNFURLD_STATE_DIR")
        return str(given or self._file().get("state_dir") or Settings().state_dir)

    def _file(self) -> Table:
        path = self.config or os.environ.get("UNFURLD_CONFIG")
        return _from_file(path) if path else {}


def _merged(base: Table, overrides: Table) -> Table:
    return base | {
        name: _merged(base[name], value)
        if isinstance(value, dict) and isinstance(base.get(name), dict)
        else value
        for name, value in overrides.items()
    }


def _from_file(path: str) -> Table:
    try:
        content = Path(path).expanduser().read_bytes()
        return tomllib.loads(content.decode(json.detect_encoding(content)))
    except OSError as error:
        raise OperatorError(f"config: cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise OperatorError(f"config: {path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise OperatorError(f"config: {path} is not valid TOML: {error}") from None


def _from_environment(environment: Mapping[str, str]) -> Table:
    entries = {entry.variable: entry for entry in catalogue() if entry.variable}
    entries["UNFURLD_TIERS"] = entries["UNFURLD_TIER"]
    table: Table = {}
    for variable, text in environment.items():
        if not variable.startswith("UNFURLD_") or variable == "UNFURLD_CONFIG" or not text.strip():
            continue
        if variable not in entries:
            _report_unknown(variable, [*entries, "UNFURLD_CONFIG"])
            continue
        value = _parse_variable(entries[variable], variable, text.strip())
        for part in reversed(entries[variable].name.split(".")):
            value = {part: value}
        table = _merged(table, value)
    return table


def _report_unknown(variable: str, known: Iterable[str]) -> None:
    """A likely typo is an error. Other names may belong to a script or a container runtime."""
    prefix = len("UNFURLD_")
    similar = get_close_matches(variable[prefix:], [name[prefix:] for name in known], 1, 0.74)
    if similar:
        raise OperatorError(f"{variable}: no such setting; did you mean UNFURLD_{similar[0]}?")
    log.warning("%s is not a setting, and is ignored", variable)


def _parse_variable(entry: SettingInfo, variable: str, text: str) -> Any:
    if isinstance(entry.kind, inspect.CollectionType | inspect.DictType):
        if text.startswith(("[", "{")):
            try:
                return tomllib.loads(f"value = {text}")["value"]
            except tomllib.TOMLDecodeError:
                raise OperatorError(f"{variable}: this is not a TOML list or table") from None
        items = _TIER_SEPARATOR.split(text) if entry.name == "tiers" else text.split(",")
        return [item.strip() for item in items if item.strip()]
    if isinstance(entry.kind, inspect.BoolType):
        return {"yes": True, "on": True, "no": False, "off": False}.get(text.lower(), text)
    return text


def settings_from(table: Table) -> Settings:
    if isinstance(tiers := table.get("tiers"), list):
        table["tiers"] = [{"url": tier} if isinstance(tier, str) else tier for tier in tiers]
    try:
        settings = msgspec.convert(table, Settings, strict=False)
        # Settings are sent to each process as JSON, so reject what it cannot hold, such as `inf`.
        return msgspec.json.decode(msgspec.json.encode(settings), type=Settings)
    except UnicodeError:
        raise OperatorError("A flag or an UNFURLD_ variable is not UTF-8 text") from None
    except msgspec.ValidationError as error:
        raise OperatorError(_explain(str(error))) from None


def _explain(message: str) -> str:
    """Reword msgspec's error to start with the setting. It quotes no value, so leaks no secret."""
    problem, _, location = message.partition(" - at `$.")
    name = location.rstrip("`")
    if unknown := _UNKNOWN_FIELD.fullmatch(problem):
        name = f"{name}.{unknown[1]}".lstrip(".")
        return f"{name}: no such setting{_suggestion(name)}"
    catalogue_name = re.sub(r"\[\d+]", "[]", name)
    entry = next((entry for entry in catalogue() if entry.name == catalogue_name), None)
    if entry and problem.startswith(("Expected", "Invalid enum value")):
        problem = f"must be {entry.expects}"
    return f"{name}: {problem}" if name else problem


def _suggestion(name: str) -> str:
    name = re.sub(r"\[\d+]", "[]", name)
    known = [entry.name for entry in catalogue()]
    # A correct name in the wrong table is as common as a typo.
    similar = [other for other in known if other.rpartition(".")[2] == name.rpartition(".")[2]]
    sections = {other.partition(".")[0] for other in known}
    similar = similar or get_close_matches(name, [*known, *sections], 1)
    return f"; did you mean {similar[0]}?" if similar else ""
