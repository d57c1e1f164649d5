"""Loads settings. Flags override `UNFURLD_*` variables, which override the TOML file."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, NamedTuple

import msgspec

from unfurld.errors import OperatorError
from unfurld.settings import Settings
from unfurld.settings.catalogue import catalogue, setting_named
from unfurld.settings.environment import CONFIG_VARIABLE, parse_value, read_text, read_variables

Table = dict[str, Any]

_UNKNOWN_FIELD = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
# An error about a setting starts with its name. A table's own check adds the name of the field.
_ERROR_SUBJECT = re.compile(r"([\w.[\]]+): (?:(\w+):? )?")


class _Layer(NamedTuple):
    origin: str  # This is a flag, a variable or a file, as an error message names it.
    table: Table
    is_toml: bool = False


class Sources(NamedTuple):
    """A command's flags and config path. Each load reads the files again, for reloads."""

    flags: Table
    config: str | None = None
    reads_port: bool = False  # Hosting platforms name the port of a web process in `PORT`.
    flags_origin: str = ""  # If no command line gave `flags`, errors name this as their source.

    def load(self) -> Settings:
        table: Table = {}
        for layer in self._layers():
            table = _merged(table, layer.table)
        with self.naming_origins():
            return settings_from(table)

    def state_dir(self) -> str:
        """Skip validation, so that commands can reach a farm even while its config is invalid."""
        given = self.flags.get("state_dir") or os.environ.get("UNFURLD_STATE_DIR")
        return str(given or self._file().get("state_dir") or Settings().state_dir)

    @contextmanager
    def naming_origins(self) -> Iterator[None]:
        """To any error about a setting, add where that was set, and a good value."""
        try:
            yield
        except OperatorError as error:
            # An error of several lines has its advice already, perhaps from the running farm.
            if "\n" not in str(error) and (advice := self._advice(str(error))):
                raise type(error)(f"{error}\n{advice}") from None
            raise

    def _advice(self, message: str) -> str:
        if not (subject := _ERROR_SUBJECT.match(message)):
            return ""
        field = f"{subject[1]}.{subject[2]}"
        name = field if setting_named(field) else subject[1]
        path = name.partition("[")[0].split(".")  # A list comes from one source as a whole.
        layers = [layer for layer in self._layers() if _has(layer.table, path)]
        setting = setting_named(name)
        if setting:
            layers = layers[-1:]  # For a table, every source of one of its fields is named.
        origins = " and ".join(layer.origin for layer in layers)
        advice = [f"It was set by {origins}."] if layers else []
        if setting and (example := setting.example(as_toml=all(each.is_toml for each in layers))):
            advice.append(f"A good value is {example}")
        return " ".join(advice)

    def _layers(self) -> Iterator[_Layer]:
        """Yield the sources, weakest first."""
        if self.reads_port and (port := os.environ.get("PORT", "").strip()):
            yield _Layer("the variable PORT", {"port": port})
        yield _Layer(f"the file {self._path()}", _with_files_read(self._file()), is_toml=True)
        for variable, setting, value in read_variables(os.environ):
            for part in reversed(setting.name.split(".")):
                value = {part: value}
            yield _Layer(f"the variable {variable}", value)
        for name, value in self.flags.items():
            flag = "tier" if name == "tiers" else name.replace("_", "-")
            yield _Layer(self.flags_origin or f"the flag --{flag}", {name: value})

    def _path(self) -> str | None:
        return self.config or os.environ.get(CONFIG_VARIABLE)

    def _file(self) -> Table:
        if not (path := self._path()):
            return {}
        origin = "--config" if self.config else CONFIG_VARIABLE
        try:
            return tomllib.loads(read_text(path, origin))
        except tomllib.TOMLDecodeError as error:
            raise OperatorError(f"{origin}: {path} is not valid TOML: {error}") from None


def _merged(base: Table, overrides: Table) -> Table:
    return base | {
        name: _merged(base[name], value)
        if isinstance(value, dict) and isinstance(base.get(name), dict)
        else value
        for name, value in overrides.items()
    }


def _has(table: Any, path: list[str]) -> bool:
    if not path:
        return True
    return isinstance(table, dict) and path[0] in table and _has(table[path[0]], path[1:])


def _with_files_read(value: Any, name: str = "") -> Any:
    """Replace each `NAME_file = PATH` by that setting, so that no secret is in the config file."""
    if isinstance(value, list):
        return [_with_files_read(item, f"{name}[]") for item in value]
    if not isinstance(value, dict):
        return value
    table = {}
    for key, item in value.items():
        full_name = f"{name}.{key}".lstrip(".")
        setting = setting_named(full_name.removesuffix("_file"))
        if setting and setting.name != full_name and isinstance(item, str):
            text = read_text(item, full_name)
            table[key.removesuffix("_file")] = parse_value(setting, text, full_name)
        else:
            table[key] = _with_files_read(item, full_name)
    return table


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
    entry = setting_named(name)
    if entry and problem.startswith(("Expected", "Invalid enum value")):
        name = re.sub(r"\[\d+]$", "", name)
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
