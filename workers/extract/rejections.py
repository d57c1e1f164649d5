"""Records the values that were found and not used, so that `/1/explain` can say why."""

from unfurld.records import Rejection
from unfurld.workers.extract.text import one_line

# Rejections are cached with every card, so there are few and they are short.
_MAX_PER_FIELD = 3
_MAX_VALUE_CHARS = 200


def add_rejection(
    rejected: list[Rejection], field: str, rule: str, value: str, reason: str
) -> None:
    """A value is listed once, although pages often repeat it in several tags."""
    known = [each.value for each in rejected if each.field == field]
    if len(known) >= _MAX_PER_FIELD:
        return
    if (line := one_line(value, _MAX_VALUE_CHARS)) and line not in known:
        rejected.append(Rejection(field=field, rule=rule, value=line, reason=reason))
