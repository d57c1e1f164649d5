"""Picks keywords by term frequency, leaving out stop words."""

from collections import Counter

from unfurld.workers.extract.fields.language import LANGUAGE_NAMES, STOP_WORDS
from unfurld.workers.extract.text import words

_MAX_KEYWORDS = 10
_STOP_WORDS = {
    LANGUAGE_NAMES[code]: listed | STOP_WORDS["en"] for code, listed in STOP_WORDS.items()
}


def keywords(text_words: list[str], title: str, language: str | None) -> dict[str, int]:
    """Each occurrence scores 10, or 20 if the word is also in the title."""
    stop_words = _STOP_WORDS.get(language or "")
    # Without a stop word list for the language, short words are the likeliest stop words.
    min_length = 3 if stop_words else 5
    stop_words = stop_words or STOP_WORDS["en"]
    title_words = set(words(title))
    scores: Counter[str] = Counter()
    for word, count in Counter(text_words).items():
        is_term = min_length <= len(word) <= 30 and word not in stop_words and not word.isdigit()
        if is_term and (count > 1 or word in title_words):
            scores[word] = count * (20 if word in title_words else 10)
    return dict(scores.most_common(_MAX_KEYWORDS))
