import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\w%,]+}+)\+")


def test_no_pattern_has_a_possessive_group():
    """Debian 12's Python 3.11.2 matches `(...)*+` wrongly. A possessive character class is safe."""
    folders = "unfurld frontends workers cache metrics ops".split()
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*.py")]

    assert paths
    assert [path for path in paths if POSSESSIVE_GROUP.search(path.read_text())] == []
