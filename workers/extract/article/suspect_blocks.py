"""Decides whether the content of an element outweighs the suspect word in its class or id."""

import re

from unfurld.workers.extract.article.content_roles import ContentRole
from unfurld.workers.extract.article.notices import is_notice_text
from unfurld.workers.extract.article.structures import PICTURE_NAME
from unfurld.workers.extract.article.text_density import (
    CODE,
    CONTROL,
    FIGURE,
    IMAGE,
    LIST,
    TABLE,
    TABLE_HEADER,
    DomNode,
    MeasuredPage,
)
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    attribute,
    class_and_id,
    has_text_beside,
    visible_text,
)

MAX_INSPECTED_NODES = 100  # This keeps the work linear when suspect elements are nested.
SENTENCE_ENDS = tuple('.!?”"»。')
# These words confirm that an element with a suspect name speaks for the site, not for the author.
PROMOTION = re.compile(
    r"newsletter|\bsubscribe\b|sign up|inbox|support us|share this|^advert|sponsored|affiliate"
    r"|follow (?:us|me|@|.{1,30} on (?:twitter|x|facebook|instagram))|about the author|\bdonate\b"
    r"|(?:earn|receive) (?:a |an? \w+ )?commission|rights reserved|getty|©"
    r"|(?:embedded|external|third-party) content|(?:eingebettete|externe)[nr]? inhalt"
    r"|abonn|spende(?!r)|anzeige|werbung|suscr"
)
_OFFER_NAME = re.compile(r"newsletter|subscri|signup|paywall|sponsor")
# An advertisement or an offer seldom does without one of these, whereas a plain statement does.
_APPEAL = re.compile(
    r"[!?%$€£]|\.\.|\b(?:your?|our|us|buy|order|get|save|try|visit|click|share|now|today|ads?"
    r"|advert\w*|continues?|sie|ihre?|jetzt|vous|votre)\b"
)
# Before or after the text, running prose under one of these names is about the author or the site.
_SMALL_PRINT_NAME = re.compile(r"author|autor|byline|disclaimer|footer|copyright|meta|promo|cta")
# Such a name has no word that could be about a topic, as "history" is in "social-history".
_UNAMBIGUOUS_NAME = re.compile(
    r"(?:(?:ads?|advert(?:isement)?|sponsor(?:ed)?|promo|related|comments?|reviews|cookies?|consent"
    r"|newsletter|paywall|share|social|sidebar|widget|banner|popup|modal|notice|box|bar|block|slot"
    r"|area|list|section|body|text|container|wrap(?:per)?|posts?|articles?|stories|links)"
    r"[-_]*){1,4}"
)
_IMAGE_LINK = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)\b|attachment|/File:", re.IGNORECASE)
_MIN_LONG_PROSE = 200


def is_authored(page: MeasuredPage, node: DomNode, is_amid_text: bool) -> bool:
    """`is_amid_text` means that the node is between the article's first and last paragraphs."""
    if not ContentRole.CAPTION <= node.role <= ContentRole.UNRELATED:
        return False
    if node.tag in INLINE_TAGS and not node.text and not node.has & IMAGE:
        return any(has_text_beside(node.element))  # Leaving it out would break a sentence.
    is_unrelated = node.role is ContentRole.UNRELATED
    if is_unrelated and not _is_plain(page, node):
        return False
    has_few_links = node.links <= node.text * 0.25
    if node.has & (CODE | TABLE_HEADER) and (is_amid_text or (has_few_links and not is_unrelated)):
        return True
    is_captioned = node.role is ContentRole.CAPTION or node.has & FIGURE
    if node.has & IMAGE and (is_captioned or (is_amid_text and _has_only_caption(page, node))):
        return shows_picture(page, node)
    if node.tag in HEADING_TAGS:
        following = page.nodes[node.end + 1 : node.end + 2]
        return is_amid_text and any(n.own_prose and n.role is ContentRole.PLAIN for n in following)
    if node.has & CONTROL or not node.text or not has_few_links:
        return False
    return _reads_like_text(page, node, is_amid_text)


def _reads_like_text(page: MeasuredPage, node: DomNode, is_amid_text: bool) -> bool:
    """Boilerplate gathers before and after the text, so a block there needs more evidence."""
    names = f"{class_and_id(node.element)} {attribute(node.element, 'itemprop')[:100]}"
    if node.role is ContentRole.CAPTION and PICTURE_NAME.search(names):
        return False  # Its picture is added by a script.
    is_small_print = _SMALL_PRINT_NAME.search(names)
    is_unambiguous = any(map(_UNAMBIGUOUS_NAME.fullmatch, names.split()))
    if not is_amid_text and (is_small_print or is_unambiguous or node.links):
        return False
    if is_unambiguous and node.prose < _MIN_LONG_PROSE and not _is_plain_statement(node):
        return False
    if node.has & IMAGE and (is_small_print or not is_amid_text or not shows_picture(page, node)):
        return False
    if node.end - node.index > MAX_INSPECTED_NODES:
        return is_amid_text and node.prose > node.text / 2
    text = visible_text(node.element, 500)
    if PROMOTION.search(text.lower()) or is_notice_text(text):
        return False
    is_running_text = node.prose > 10 and text.endswith((*SENTENCE_ENDS, "…", ":"))
    is_running_text = is_running_text or (is_amid_text and _is_plain_statement(node))
    is_structured = node.has & (LIST | TABLE) and not node.links
    return is_running_text or bool(is_structured and (is_amid_text or node.prose > 40))


def _has_only_caption(page: MeasuredPage, node: DomNode) -> bool:
    """Tell whether the node has no text, apart from a caption or a credit."""
    if not node.text:
        return True
    inner = page.subtree(node, MAX_INSPECTED_NODES)
    return node.text < _MIN_LONG_PROSE and any(n.role is ContentRole.CAPTION for n in inner)


def _is_plain_statement(node: DomNode) -> bool:
    """An advertisement has a link or a picture, or else it addresses the reader."""
    if node.role is not ContentRole.SUSPECT or node.links or node.has & IMAGE:
        return False
    names = class_and_id(node.element)
    if _SMALL_PRINT_NAME.search(names) or _OFFER_NAME.search(names):
        return False
    if node.end - node.index > MAX_INSPECTED_NODES:
        return False
    text = visible_text(node.element, 500)
    return text.endswith(".") and text.count(" ") > 2 and not _APPEAL.search(text.lower())


def shows_picture(page: MeasuredPage, node: DomNode) -> bool:
    """The picture of an advertisement or a teaser links to another page, and not to itself."""
    inner = page.subtree(node, MAX_INSPECTED_NODES)
    if any(other.has & IMAGE and other.index == other.end and not other.in_link for other in inner):
        return True
    links = (attribute(other.element, "href") for other in inner if other.tag == "a")
    return any(map(_IMAGE_LINK.search, links))


def _is_plain(page: MeasuredPage, node: DomNode) -> bool:
    """Readers' comments have names, dates and links to reply, which have suspect names too."""
    inner = page.subtree(node, MAX_INSPECTED_NODES)[1:]
    return all(other.role < ContentRole.SUSPECT and other.tag != "time" for other in inner)
