"""Reads a PDF's metadata. Its pages are never parsed, because a card does not need them."""

import io
import logging
import re
from contextlib import suppress

from pypdf import PdfReader

from unfurld.records import Author, Card
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.files.fields import as_authors, as_text

# pypdf logs every flaw in a file, which would flood the log on untrusted input.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

# Programs write these when nobody has set the title or the author.
_PLACEHOLDER = re.compile(
    r"(?:untitled|unknown|anonymous|unspecified|document|slide|user|admin(?:istrator)?)[ -]?\d*"
    r"|powerpoint presentation|microsoft (?:word|powerpoint) - .*"
    r"|.*\.(?:docx?|pptx?|xlsx?|odt|rtf|indd|qx[dp]|dvi|tex|e?ps|pdf)",
    re.IGNORECASE,
)


def read_pdf(document: Document) -> Extraction:
    card = Card()
    # A damaged or locked file makes pypdf raise almost anything. What was read by then is kept.
    with suppress(Exception):
        reader = PdfReader(io.BytesIO(document.body))
        if info := reader.metadata:
            card.title = _real_value(info.title)
            card.description = _real_value(info.subject)
            card.authors = as_authors(document.url, _real_value(info.author))
        if not (card.title and card.authors) and (xmp := reader.xmp_metadata):
            card.title = card.title or _real_value(next(iter((xmp.dc_title or {}).values()), None))
            if not card.authors:
                names = map(_real_value, (xmp.dc_creator or [])[:10])
                card.authors = [Author(name=name) for name in names if name]
    return Extraction(card=card)


def _real_value(value: object) -> str | None:
    text = as_text(value)
    return None if not text or _PLACEHOLDER.fullmatch(text) else text
