import pkgutil
import re

from tests.ops.support import unfurld
from unfurld.ops.cli import commands


def test_help_groups_every_command_by_who_needs_it():
    text = unfurld("--help").stdout

    sections = {
        title: re.findall(r"(?m)^  (\w+)  ", body)
        for title, body in re.findall(r"(?m)^(\w+):\n((?:  .*\n)+)", text)
        if title != "Options"
    }

    assert list(sections) == ["Run", "Operate", "Cache", "MongoDB", "Measure"]
    assert [names[0] for names in sections.values()] == ["serve", "status", "tier", "setup", "tune"]
    listed = sorted(name for names in sections.values() for name in names)
    assert listed == [module.name for module in pkgutil.iter_modules(commands.__path__)]
    assert not re.search(r"(?m)\.\.\.$", text.partition("Run:")[2]), "a summary is cut short"
