"""Truncates descriptions, and derives a site's name from its host name when it declares none."""

import re
from contextlib import suppress

# Chinese and Japanese are written without spaces. These are their kana and their ideographs.
_UNSPACED = (
    r"\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f"
    r"\U00020000-\U000323af"
)
_UNSPACED_CHAR = re.compile(f"[{_UNSPACED}]")
_FULL_WIDTH_STOPS = "。！？｡"
_CLOSING_MARKS = r"\"'”’»)\]」』）】》"
# A word of those languages has about two characters. Punctuation belongs to the word before it.
_WORD = re.compile(
    rf"(?:[{_UNSPACED}]{{1,2}}|[^\s{_UNSPACED}{_FULL_WIDTH_STOPS}]+|\S)"
    rf"[{_FULL_WIDTH_STOPS}{_CLOSING_MARKS}.!?…,，、；：]*"
)
_SENTENCE_END = re.compile(rf"[.!?…؟।{_FULL_WIDTH_STOPS}][{_CLOSING_MARKS}]*$")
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
    is_unspaced = not text.isascii() and _UNSPACED_CHAR.search(text)
    words = _WORD.findall(text) if is_unspaced else text.split()
    if len(words) <= limit:
        return text
    has_capitals = not text[0].islower()  # All-lowercase text gives no hint from capitals.

    def ends_sentence(count: int) -> bool:
        if count == len(words):
            return True
        word, following = words[count - 1], words[count]
        if not (end := _SENTENCE_END.search(word)):
            return False
        if end[0][0] in _FULL_WIDTH_STOPS:
            # In Japanese, a sentence goes on after a quotation with the particle "と".
            return not (word.endswith("」") and following.startswith("と"))
        return not (has_capitals and following[0].islower()) and not _ABBREVIATION.fullmatch(word)

    # The search goes outwards from the limit, so it usually examines only a few words.
    counts = (count for step in range(len(words)) for count in (limit - step, limit + step))
    nearest = next(count for count in counts if count > 0 and ends_sentence(count))
    length = 0
    for word in words[:nearest]:
        length = text.index(word, length) + len(word)
    return text[:length]


def truncate_chars(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    room = limit - len(_ELLIPSIS)
    if room < 1:
        return text[:limit]
    # Chinese and Japanese may be cut at any character, but a Latin word among them stays whole.
    breaks = (
        index
        for index in range(room, 0, -1)
        if text[index] == " " or _UNSPACED_CHAR.search(text, index - 1, index + 1)
    )
    return (text[: next(breaks, room)].rstrip() or text[:room]) + _ELLIPSIS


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
