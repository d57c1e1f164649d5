"""Truncates descriptions, and derives a site's name from its host name when it declares none."""

import re
from contextlib import suppress

_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»)\]]*$")
_ABBREVIATION = re.compile(
    r"\W?(?:(?:[^\W\d]\.)+|(?:Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|vs|No"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.)"
)
# Under a country's domain these belong to the public suffix, as in bbc.co.uk and abc.net.au.
_SECOND_LEVEL_DOMAINS = frozenset(
    ("ac", "co", "com", "edu", "go", "gob", "gouv", "gov", "ne", "net", "or", "org")
)
_ELLIPSIS = " ..."


def truncate_words(text: str, limit: int) -> str:
    """Cut at the sentence boundary nearest to `limit` words, which may be past the limit."""
    if len(text.split(None, limit)) <= limit:
        return text
    words = text.split()
    has_capitals = not text[0].islower()  # All-lowercase text gives no hint from capitals.

    def ends_sentence(count: int) -> bool:
        word = words[count - 1]
        return count == len(words) or bool(
            _SENTENCE_END.search(word)
            and not (has_capitals and words[count][0].islower())
            and not _ABBREVIATION.fullmatch(word)
        )

    # The search goes outwards from the limit, so it usually examines only a few words.
    counts = (count for step in range(len(words)) for count in (limit - step, limit + step))
    nearest = next(count for count in counts if count > 0 and ends_sentence(count))
    rest = "".join(text.split(None, nearest)[nearest:])
    return text[: len(text) - len(rest)].rstrip()


def truncate_chars(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    room = limit - len(_ELLIPSIS)
    if room < 1:
        return text[:limit]
    # Text without spaces, such as Chinese, is cut at any character.
    return (text[: room + 1].rpartition(" ")[0].rstrip() or text[:room]) + _ELLIPSIS


def site_name_from_host(host: str) -> str:
    labels = host.removeprefix("www.").split(".")
    if host.startswith("[") or labels[-1].isdigit():
        return host
    under_country = len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in _SECOND_LEVEL_DOMAINS
    label = labels[max(len(labels) - (3 if under_country else 2), 0)]
    if label.startswith("xn--"):
        with suppress(UnicodeError):
            label = label[4:].encode().decode("punycode")
    return label.capitalize() or host
