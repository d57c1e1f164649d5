"""Settings come from flags, then `UNFURLD_*` variables, then one TOML file, then defaults."""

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

# A MongoDB or cluster URL has commas of its own, so there only a new scheme starts an item.
_BETWEEN_TIERS = re.compile(r"[\s,]+(?=[\w+]+://)")
_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)


class Sources(NamedTuple):
    """What a command was started with. Loading again gives the file's current content."""

    flags: Table
    config: str | None = None

    def load(self) -> Settings:
        table = _merged(self._file(), _from_variables(os.environ))
        return settings_from(_merged(table, self.flags))

    def state_dir(self) -> str:
        """Read no more than is needed, so that a farm can be reached while its config is bad."""
        given = self.flags.get("state_dir") or os.environ.get("UNFURLD_STATE_DIR")
        return str(given or self._file().get("state_dir") or Settings().state_dir)

    def _file(self) -> Table:
        path = self.config or os.environ.get("UNFURLD_CONFIG")
        return _from_file(path) if path else {}


def _merged(weaker: Table, stronger: Table) -> Table:
    return weaker | {
        name: _merged(weaker[name], value)
        if isinstance(value, dict) and isinstance(weaker.get(name), dict)
        else value
        for name, value in stronger.items()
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


def _from_variables(environment: Mapping[str, str]) -> Table:
    entries = {entry.variable: entry for entry in catalogue() if entry.variable}
    entries["UNFURLD_TIERS"] = entries["UNFURLD_TIER"]
    table: Table = {}
    for variable, text in environment.items():
        if not variable.startswith("UNFURLD_") or variable == "UNFURLD_CONFIG" or not text.strip():
            continue
        if variable not in entries:
            _report_unknown(variable, [*entries, "UNFURLD_CONFIG"])
            continue
        value = _read_variable(entries[variable], variable, text.strip())
        for part in reversed(entries[variable].name.split(".")):
            value = {part: value}
        table = _merged(table, value)
    return table


def _report_unknown(variable: str, known: Iterable[str]) -> None:
    """A near miss is a mistake. Anything else may belong to a script or a container runtime."""
    prefix = len("UNFURLD_")
    near = get_close_matches(variable[prefix:], [name[prefix:] for name in known], 1, 0.74)
    if near:
        raise OperatorError(f"{variable}: no such setting; did you mean UNFURLD_{near[0]}?")
    log.warning("%s is not a setting, and is ignored", variable)


def _read_variable(entry: SettingInfo, variable: str, text: str) -> Any:
    if isinstance(entry.kind, inspect.CollectionType | inspect.DictType):
        if text.startswith(("[", "{")):
            try:
                return tomllib.loads(f"value = {text}")["value"]
            except tomllib.TOMLDecodeError:
                raise OperatorError(f"{variable}: this is not a TOML list or table") from None
        items = _BETWEEN_TIERS.split(text) if entry.name == "tiers" else text.split(",")
        return [item.strip() for item in items if item.strip()]
    if isinstance(entry.kind, inspect.BoolType):
        return {"yes": True, "on": True, "no": False, "off": False}.get(text.lower(), text)
    return text


def settings_from(table: Table) -> Settings:
    if isinstance(tiers := table.get("tiers"), list):
        table["tiers"] = [{"url": tier} if isinstance(tier, str) else tier for tier in tiers]
    try:
        settings = msgspec.convert(table, Settings, strict=False)
        # They travel to each process as JSON, which has no `inf`: find that out now.
        return msgspec.json.decode(msgspec.json.encode(settings), type=Settings)
    except UnicodeError:
        raise OperatorError("A flag or an UNFURLD_ variable is not UTF-8 text") from None
    except msgspec.ValidationError as error:
        raise OperatorError(_explain(str(error))) from None


def _explain(complaint: str) -> str:
    """Reword msgspec's complaint, which quotes no value, so that it starts with the setting."""
    problem, _, place = complaint.partition(" - at `$.")
    name = place.rstrip("`")
    if unknown := _UNKNOWN_FIELD.fullmatch(problem):
        name = f"{name}.{unknown[1]}".lstrip(".")
        return f"{name}: no such setting{_suggestion(name)}"
    listed = re.sub(r"\[\d+]", "[]", name)
    entry = next((entry for entry in catalogue() if entry.name == listed), None)
    if entry and problem.startswith(("Expected", "Invalid enum value")):
        problem = f"must be {entry.expects}"
    return f"{name}: {problem}" if name else problem


def _suggestion(name: str) -> str:
    name = re.sub(r"\[\d+]", "[]", name)
    known = [entry.name for entry in catalogue()]
    # The right name in the wrong table is as common as a slip of the finger.
    near = [other for other in known if other.rpartition(".")[2] == name.rpartition(".")[2]]
    sections = {other.partition(".")[0] for other in known}
    near = near or get_close_matches(name, [*known, *sections], 1)
    return f"; did you mean {near[0]}?" if near else ""
