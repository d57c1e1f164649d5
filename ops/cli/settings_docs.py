"""Generates docs/settings.md from the descriptions of the settings. `make docs` runs it."""

import json
import sys
from itertools import groupby
from pathlib import Path

from unfurld.settings.catalogue import SettingInfo, catalogue

_INTRODUCTION = """\
# Settings

<!-- Made by `make docs` from the descriptions in unfurld/settings/. -->

A setting comes from the first of these that gives it:

1. A flag: see `unfurld serve --help`.
2. A variable: `UNFURLD_` and the setting's name in capitals, such as `UNFURLD_PORT` or
   `UNFURLD_FETCH_DEADLINE_SECONDS`. Write a list with commas (`UNFURLD_TIER=memory://,redis://cache`)
   and a table as in TOML. An empty variable counts as unset, and so do those
   that Kubernetes sets for a Service.
3. The TOML file that `--config` or `UNFURLD_CONFIG` names.
4. For `unfurld serve`, the variable `PORT`, which hosting platforms set.
5. The default.

A list from one source replaces the list from a weaker one. A mistake stops the start with a message
that names the setting, says where it was set, and shows a good value. `unfurld reload` applies an
edited file to a running farm; only `host`, `port`, `admin_*` and `state_dir` need a new start.

`UNFURLD_API_KEYS` also takes `blog:SECRET,chat:SECRET`, or one bare secret, named `default`.

Any setting can be read from a file of its own, which suits secrets. Add `_FILE` to its variable
(`UNFURLD_API_KEYS_FILE=/run/secrets/keys`), or `_file` to its name in the TOML file (`key_file`,
`signing_secret_file`). The file has what the variable would, or one item of a list on each line.
A reload reads it again.

```toml
workers = 8
tiers = ["memory://", { url = "redis://cache.internal", write = false }]

[fetch]
deadline_seconds = 6

[[fetch.sites]]
host = "wiki.example.com"
headers = { X-Preview = "1" }
```
"""


def reference() -> str:
    lines = [_INTRODUCTION]
    for table, entries in groupby(sorted(catalogue(), key=_table), _table):
        lines += [f"## {_heading(table)}\n", "| Setting | Value | Default | Meaning |"]
        lines += ["|---|---|---|---|", *map(_row, entries), ""]
    return "\n".join(lines)


def _table(entry: SettingInfo) -> str:
    return entry.name.rpartition(".")[0]


def _heading(table: str) -> str:
    if not table:
        return "Top level"
    return f"`[[{table.replace('[]', '')}]]`" if table.endswith("[]") else f"`[{table}]`"


def _row(entry: SettingInfo) -> str:
    default = "required" if entry.required else ""
    if entry.default not in (None, (), ""):
        default = f"`{json.dumps(entry.default)}`"
    cells = (f"`{entry.name.rpartition('.')[2]}`", entry.expects, default, entry.description)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference(), encoding="utf-8")
