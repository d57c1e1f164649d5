"""The language of a page, by its English name."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta
from unfurld.workers.extract.stop_words import STOP_WORDS

NAMES = dict(
    pair.split(":")
    for pair in """
    af:Afrikaans am:Amharic ar:Arabic az:Azerbaijani be:Belarusian bg:Bulgarian bn:Bengali
    bo:Tibetan br:Breton bs:Bosnian ca:Catalan cs:Czech cy:Welsh da:Danish de:German el:Greek
    en:English eo:Esperanto es:Spanish et:Estonian eu:Basque fa:Persian fi:Finnish fil:Filipino
    fo:Faroese fr:French fy:Frisian ga:Irish gl:Galician gu:Gujarati ha:Hausa he:Hebrew hi:Hindi
    hr:Croatian ht:Haitian hu:Hungarian hy:Armenian id:Indonesian ig:Igbo is:Icelandic it:Italian
    iw:Hebrew ja:Japanese jv:Javanese ka:Georgian kk:Kazakh km:Khmer kn:Kannada ko:Korean
    ku:Kurdish ky:Kyrgyz la:Latin lb:Luxembourgish lo:Lao lt:Lithuanian lv:Latvian mg:Malagasy
    mi:Maori mk:Macedonian ml:Malayalam mn:Mongolian mr:Marathi ms:Malay mt:Maltese my:Burmese
    nb:Norwegian ne:Nepali nl:Dutch nn:Norwegian no:Norwegian oc:Occitan or:Odia pa:Punjabi
    pl:Polish ps:Pashto pt:Portuguese rm:Romansh ro:Romanian ru:Russian rw:Kinyarwanda sd:Sindhi
    si:Sinhala sk:Slovak sl:Slovenian so:Somali sq:Albanian sr:Serbian sv:Swedish sw:Swahili
    ta:Tamil te:Telugu tg:Tajik th:Thai ti:Tigrinya tk:Turkmen tl:Tagalog tr:Turkish tt:Tatar
    ug:Uyghur uk:Ukrainian ur:Urdu uz:Uzbek vi:Vietnamese xh:Xhosa yi:Yiddish yo:Yoruba zh:Chinese
    zu:Zulu
    """.split()
)
_CODE = re.compile(r"\s*([a-z]{2,12})(?![a-z])")


def language_name(tag: str) -> str | None:
    """ "pt-BR", "pt_BR" and "portuguese" all give "Portuguese"."""
    if not (found := _CODE.match(tag[:40].lower())):
        return None
    name = NAMES.get(found[1], found[1].title())
    return name if name in NAMES.values() else None


def written_in(text_words: list[str]) -> str | None:
    """Tell a language by its small words, if there are enough of them to be sure."""
    counts = Counter(islice(text_words, 1000))
    tallies = sorted(
        (sum(counts[word] for word in small & counts.keys()), code)
        for code, small in STOP_WORDS.items()
    )
    (runner_up, _), (most, code) = tallies[-2:]
    is_clear = most >= max(10, counts.total() / 5, runner_up * 1.5)
    return NAMES[code] if is_clear else None


def _root_attribute(page: Page) -> Iterator[str]:
    return filter(None, (page.root.get("lang"), page.root.get("xml:lang")))


LANGUAGE = Field(
    "language",
    clean=lambda page, tag: language_name(tag),
    rules=(
        Rule("html:lang", _root_attribute),
        meta("content-language"),
        meta("og:locale"),
        json_ld("inLanguage"),
        meta("dc.language"),
        meta("dcterms.language"),
        meta("language"),
    ),
)
