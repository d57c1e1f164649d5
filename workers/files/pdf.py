"""What a PDF says about itself. Its pages are never read."""

import io
import logging
import re
from contextlib import suppress

from pypdf import PdfReader

from unfurld.records import Card
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.files.fields import author, line

# It reports every flaw of every stranger's file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)

# What programs write when nobody has named the document or its author.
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
            card.title = _meant(info.title)
            card.description = _meant(info.subject)
            card.authors = author(document.url, _meant(info.author))
        if not (card.title and card.authors) and (xmp := reader.xmp_metadata):
            card.title = card.title or _meant(next(iter((xmp.dc_title or {}).values()), None))
            card.authors = card.authors or [
                one for name in (xmp.dc_creator or [])[:10] for one in author("", _meant(name))
            ]
    return Extraction(card=card)


def _meant(value: object) -> str | None:
    text = line(value)
    return None if not text or _PLACEHOLDER.fullmatch(text) else text
