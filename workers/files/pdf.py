"""Reads a PDF's card from its metadata, or else takes its title from its outline or first page."""

import io
import logging
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from pypdf import PdfReader

from unfurld.records import Author, Card
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.files.fields import as_authors, as_text

# pypdf logs every flaw in a file, which would flood the log on untrusted input.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

# Office programs name a new file with these words, in the user's language.
_UNTITLED = (
    "untitled|unknown|anonymous|unspecified|no title|title|user|admin|administrator"
    "|unbenannt(?:es?)?|ohne titel|sans titre|sans nom|sin t[ií]tulo|sem t[ií]tulo"
    "|senza (?:titolo|nome)|naamloos|namnlös|bez (?:tytułu|názvu)|без (?:имени|названия)"
    "|无标题|未命名|無題|제목 없음"
)
_KINDS_OF_FILE = (
    "do[ck]ument[oi]?|документ|文档|文書|문서"
    "|slide|folie|diapositiv[aeo]|dia|slajd|snímek|слайд|幻灯片|投影片|スライド|슬라이드"
    "|pr[eéä][sz]enta(?:tion|ción|zione|tie|cja|ce|sjon)|apresentação|презентация"
    "|演示文稿|簡報|プレゼンテーション|프레젠테이션|book|mappe|classeur|sheet|tabelle"
)
_PRODUCT = "microsoft|power ?point|de|di|do|du|del|standard|programu|aplikace"
_PLACEHOLDER = re.compile(
    rf"[(<[]?(?:(?:{_UNTITLED}|{_KINDS_OF_FILE}|{_PRODUCT})[ _-]?){{1,5}}\d*[)>\]]?"
    r"|microsoft (?:word|powerpoint|excel) - .*"
    r"|.*\.(?:docx?|pptx?|xlsx?|od[tps]|rtf|indd|qx[dp]|dvi|tex|e?ps|pdf)|\S*\.(?:ai|cdr|html?)"
    r"|about:blank|(?:\w+://|[\w.-]+\.\w+(?::\d+)?/)\S*",  # A printed page may give its URL.
    re.IGNORECASE,
)
_SECTION_HEADING = re.compile(
    r"(?:(?:chapter|section|part|page) )?(?:\d{1,2}|[IVX]+\b)(?:[.:) ].*)?"
    r"|abstract|introduction|(?:table of )?contents|cover|index|summary|bookmarks?",
    re.IGNORECASE,
)
_MAX_PAGE_BYTES = 200_000  # pypdf takes about a second to read this much of a page.
_TITLE_CHARS = range(8, 250)
_MIN_TITLE_TO_TEXT_RATIO = 1.15


def read_pdf(document: Document) -> Extraction:
    card = Card()
    # A damaged or locked file makes pypdf raise almost anything. What was read by then is kept.
    with suppress(Exception):
        reader = PdfReader(io.BytesIO(document.body))
        if info := reader.metadata:
            card.title = _real_value(info.title)
            card.description = _real_value(info.subject)
            card.authors = as_authors(document.url, _real_value(info.author))
        if not (card.title and card.authors):
            with suppress(Exception):
                _add_xmp(card, reader)
        for rule, find in ("pdf outline", _outline_root), ("pdf largest text", _largest_text):
            if not card.title and (title := _real_value(find(reader))):
                card.title, card.rules["title"] = title, rule
    return Extraction(card=card)


def _add_xmp(card: Card, reader: PdfReader) -> None:
    if xmp := reader.xmp_metadata:
        card.title = card.title or _real_value(next(iter((xmp.dc_title or {}).values()), None))
        if not card.authors:
            names = map(_real_value, (xmp.dc_creator or [])[:10])
            card.authors = [Author(name=name) for name in names if name]


def _outline_root(reader: PdfReader) -> str | None:
    """If one entry of the outline contains all of the others, it names the whole document."""
    with suppress(KeyError, TypeError, AttributeError):
        root = reader.root_object["/Outlines"]["/First"]  # type: ignore[index]
        title = as_text(root["/Title"])
        if title and "/First" in root and "/Next" not in root:
            return None if _SECTION_HEADING.fullmatch(title) else title
    return None


def _largest_text(reader: PdfReader) -> str | None:
    """Return the first page's largest phrase, if it stands out from the page's usual text."""
    page = reader.pages[0]
    content = page.get_contents()
    if content is None or len(content.get_data()) > _MAX_PAGE_BYTES:
        return None
    phrases: dict[float, list[str]] = defaultdict(list)
    previous_size = 0.0

    def visit(
        text: str, outer: Sequence[float], inner: Sequence[float], _font: object, points: float
    ) -> None:
        nonlocal previous_size
        size = round(points * math.hypot(*outer[2:4]) * math.hypot(*inner[2:4]), 1)
        # Sideways text is a stamp in the margin or a watermark.
        is_upright = all(abs(matrix[1]) < abs(matrix[0]) / 10 for matrix in (outer, inner))
        if phrases.get(previous_size) and (size == previous_size or text.isspace()):
            phrases[previous_size][-1] += text
        elif text.strip() and is_upright:
            phrases[size].append(text)
            previous_size = size

    page.extract_text(visitor_text=visit)
    for size in sorted(phrases, reverse=True):
        title = as_text(phrases[size][0]) or ""
        # A drop capital or a logo's word may be larger than the title.
        if len(title) in _TITLE_CHARS and sum(map(str.isalpha, title)) > len(title) / 2:
            smaller = [other for other in phrases if other < size]
            usual = max(smaller, key=lambda other: sum(map(len, phrases[other])), default=size)
            is_body_text = sum(map(len, phrases[size])) >= _TITLE_CHARS.stop
            stands_out = size >= usual * _MIN_TITLE_TO_TEXT_RATIO and not is_body_text
            return title if stands_out and not _SECTION_HEADING.fullmatch(title) else None
    return None


def _real_value(value: object) -> str | None:
    text = as_text(value)
    return None if not text or _PLACEHOLDER.fullmatch(text) else text
