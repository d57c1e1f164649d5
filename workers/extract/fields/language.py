"""Finds a page's language from its tags or its text. A card has its tag, an article its name."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta

# Language detection counts these stop words, and keyword extraction skips them.
_STOP_WORD_LISTS = {
    "en": """a about after again all also although always an and another any are around as at back
        be because been before being between both but by can come could did didn do does doesn don
        down during each even every few first for from get gets go going good got had has have he
        her here him his how however i if in into is isn it its just know last least less like
        made make many may me might more most much must my need never new next no not now of off
        often on once one only or other others our out over own really said same say says see she
        should since so some something still such take than that the their them then there these
        they thing things think this those though three through time to told too two under until
        up us use used using very want was way we well were what when where whether which while
        who why will with within without would year years yet you your""",
    "de": """ab aber alle allem allen alles als also am an andere anderen auch auf aus bei beim
        bereits bin bis da dabei dafür damit dann daran darauf das dass dazu dem den denn der des
        die dies diese diesem diesen dieser dieses doch dort du durch ein eine einem einen einer
        eines einfach einmal er erst es etwa etwas für ganz gegen geht gibt gut habe haben hat
        hatte heute hier ich ihm ihn ihnen ihr ihre ihrem ihren ihrer im immer in ins ist jahr
        jahre jahren jedoch jetzt kann kein keine können könnte machen mal man mehr mein meine mich
        mir mit muss müssen nach neue neuen nicht nichts noch nun nur ob oder ohne sagt sagte schon
        sehr sei sein seine seinem seinen seiner seit selbst sich sie sind so soll sollte sondern
        sowie über um und uns unsere unter viel viele vom von vor war waren was weil weiter wenn
        wer werden wie wieder will wir wird wo wurde wurden würde zu zum zur zwei zwischen""",
    "fr": """à ainsi alors après au aussi autre autres aux avait avant avec avoir bien ce cela ces
        cet cette chez comme contre d dans de depuis des deux donc dont du elle elles en encore
        entre est et été était être faire fait il ils je l la le les leur leurs lui mais même moins
        ne nous on ont ou où par pas peu peut plus pour qu quand que qui sa sans se selon ses si
        son sont sous sur tous tout toute très un une vers vos votre vous""",
    "es": """a ahora al algo ante antes así aunque años cada como con cuando de del desde después
        donde dos durante el él ella ellos en entre era es esa ese eso esta está están este esto
        estos fue ha había hace han hasta hay la las le lo los más me mi mientras mismo muy no nos
        o otra otro otros para pero por porque puede que qué se según ser si sin sobre solo son su
        sus también tiene todo todos tras un una uno y ya""",
    "pt": """a ainda ao aos após as até com como da das de depois do dos e é ela ele eles em entre
        era essa esse esta está este eu foi foram há isso já mais mas mesmo muito na não nas no nos
        o onde os ou para pela pelo pode por porque quando que são se segundo sem ser seu seus só
        sobre sua suas também tem ter todos um uma você""",
    "it": """a ad agli ai al alla alle anche ancora che chi ci come con cui da dal dalla degli dei
        del dell della delle di dopo due e è ed era essere fa gli ha hanno i il in l la le lo loro
        ma mi molto nei nel nella non o ogni per perché più poi prima può quando quello questa
        questo se sempre senza si solo sono stato su sua sul sulla suo tra tutti tutto un una""",
    "nl": """aan al alle als bij daar dan dat de deze die dit door dus een en er gaat geen had heb
        hebben heeft het hij hoe hun ik in is je kan komt kunnen maar meer met mijn moet naar niet
        nog nu of om onder ook op over te tegen toch tot uit van veel voor waar was wat we wel werd
        wij wil worden wordt zal ze zich zij zijn zo zou""",
    "pl": """a aby ale bardzo będzie bez bo by być był była było co czy dla do gdy go i ich jak jako
        je jednak jego jej jest jeszcze jeśli już która które który których lub ma mi może można na
        nad nawet nie o od oraz po pod przed przez przy roku również są się ta tak także tego tej
        ten też to tu tych tylko tym w we więc z za ze że""",
    "sv": """alla att av blir bara de dem den denna det detta du där efter eller en ett finns från
        för ha hade han har hon hur här i inte jag kan kommer man med men mer mot mycket när nu och
        också om på sig sin ska skulle som så till under upp ut vad var vara vi vid än är över""",
    "ru": """а без более бы был была были было быть в во вот все всего вы где года да даже для до
        его ее если есть еще же за и из или им их к как когда которые который ли между меня мне
        может можно мы на над не нет но о об однако он она они от очень по под после при с свои
        себя со так также там то того только том у уже чем что чтобы эти это этого этом этот я""",
}

STOP_WORDS = {code: frozenset(listed.split()) for code, listed in _STOP_WORD_LISTS.items()}
LANGUAGE_NAMES = dict(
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
_CODES = {name.lower(): code for code, name in LANGUAGE_NAMES.items()} | {
    "hebrew": "he",
    "iw": "he",
}
_TAG = re.compile(
    r"\s*(?P<language>[a-z]{2,12})(?![a-z])"
    r"(?:[-_](?P<script>[a-z]{4})(?![a-z]))?(?:[-_](?P<region>[a-z]{2}|\d{3})(?![a-z\d]))?"
)
# These are the codes for "undetermined", "multiple", "uncoded" and "no language".
_NO_LANGUAGE = ("und", "mul", "mis", "zxx")


@lru_cache(maxsize=256)
def _normalised_tag(text: str) -> str | None:
    if not (match := _TAG.match(text.lower())):
        return None
    language = _CODES.get(match["language"], match["language"])
    if len(language) > 3 or language in _NO_LANGUAGE:
        return None
    subtags = language, (match["script"] or "").title(), (match["region"] or "").upper()
    return "-".join(filter(None, subtags))


def language_tag(text: str) -> str | None:
    """Turn "pt_br" into the BCP 47 tag "pt-BR", and a name such as "Portuguese" into "pt"."""
    return _normalised_tag(text[:40])


def language_name(text: str) -> str | None:
    """Turn a tag such as "pt-BR", "pt_BR" or "portuguese" into "Portuguese"."""
    return LANGUAGE_NAMES.get((language_tag(text) or "").partition("-")[0])


def detect_language(text_words: list[str]) -> str | None:
    """Detect the language by counting stop words, if one language wins clearly."""
    counts = Counter(islice(text_words, 1000))
    scores = sorted(
        (sum(counts[word] for word in stop_words & counts.keys()), code)
        for code, stop_words in STOP_WORDS.items()
    )
    (runner_up, _), (best, code) = scores[-2:]
    is_clear = best >= max(10, counts.total() / 5, runner_up * 1.5)
    return LANGUAGE_NAMES[code] if is_clear else None


def _root_attribute(page: Page) -> Iterator[str]:
    return filter(None, map(page.root_attribute, ("lang", "xml:lang")))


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
LANGUAGE_TAG = Field("language", lambda page, text: language_tag(text), LANGUAGE.rules)
