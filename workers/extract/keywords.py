"""The terms that a text dwells on."""

from collections import Counter

from unfurld.workers.extract.language import NAMES
from unfurld.workers.extract.stop_words import STOP_WORDS
from unfurld.workers.extract.text import words

_MOST = 10
_STOP_WORDS = {NAMES[code]: small | STOP_WORDS["en"] for code, small in STOP_WORDS.items()}


def keywords(text_words: list[str], title: str, language: str | None) -> dict[str, int]:
    """Each use scores 10, and twice that for a word of the title."""
    stop_words = _STOP_WORDS.get(language or "")
    # Where we know no stop words, the short words are the likeliest to be such.
    shortest = 3 if stop_words else 5
    stop_words = stop_words or STOP_WORDS["en"]
    headlined = set(words(title))
    scores = Counter(
        {
            word: uses * (20 if word in headlined else 10)
            for word, uses in Counter(text_words).items()
            if (uses > 1 or word in headlined)
            and shortest <= len(word) <= 30
            and word not in stop_words
            and not word.isdigit()
        }
    )
    return dict(scores.most_common(_MOST))
