"""Recognises cookie, sign-in and JavaScript notices, which may be a page's only prose."""

import re
from collections.abc import Iterable

from unfurld.workers.extract.article.text_density import DomNode
from unfurld.workers.extract.dom import attribute, class_and_id, visible_text

_MAX_NOTICE_CHARS, _MAX_FORM_CHARS = 2500, 500
_MAX_ANCESTORS = 12
_NOTICE_NAME = re.compile(
    r"(?<![a-z-])(?:cookies?|consent|gdpr)(?![a-z_-])"
    r"|(?:cookies?|consent|gdpr)[-_]*(?:banner|bar|box|consent|dialog|law|modal|notice|popup|wall)"
)
_COOKIE = re.compile(r"cookie|куки|çerez|ciastecz|eväste|\bkakor\b|クッキー|쿠키")
# Recipes and technical texts also mention cookies, so a notice must have one of these as well.
_CONSENT = re.compile(
    r"consent|accept|akzept|accett|acept|aceit|\bagree|privac|personali[sz]"
    r"|your (?:\w+ )?experience"
    r"|(?:\bwe|site|partners) (?:also )?uses?\b|verwende|nutzt|nutzen|utili[sz]|usamos|gebruik|używ"
    r"|einwillig|zustimm|datenschutz|zgod|использу|соглас|同意|使用|동의"
)
_REQUEST = re.compile(
    r"\b(?:(?:sign|log) ?(?:in|up)|register|subscribe|create (?:an|a free|your) account)"
    r"(?: \w+){0,5} to (?:continue|read|view|see|reply|post|comment|access|join|leave|keep|unlock)"
    r"|(?:must|need to|have to) (?:be (?:logged|signed|registered|a member)|(?:sign|log) ?in)"
    r"|already (?:have an account|a (?:member|subscriber))|forgot(?:ten)? (?:your )?password"
    r"|melden sie sich an|connectez-vous|inicia sesión"
    r"|(?:enable|turn on|activate) javascript|javascript (?:is )?(?:disabled|required)"
)


def is_notice(nodes: Iterable[DomNode], prose: int) -> bool:
    """Tell whether most of a short text is a notice. `prose` is the total for the nodes."""
    if prose > _MAX_NOTICE_CHARS:
        return False
    return sum(node.own_prose for node in nodes if is_notice_block(node)) * 2 > prose


def is_notice_block(node: DomNode) -> bool:
    return bool(node.own_prose) and is_notice_text(visible_text(node.element, 400))


def notice_around(node: DomNode, headline: DomNode | None) -> DomNode | None:
    """Return the node or the ancestor whose markup shows that it is a notice, in any language."""
    for _ in range(_MAX_ANCESTORS):
        if node.contains(headline) or node.tag in ("body", "html"):
            break
        is_dialog = node.tag == "dialog" or attribute(node.element, "role").endswith("dialog")
        is_sign_in = node.prose < _MAX_FORM_CHARS and node.element.select_one(
            "input[type=password]"
        )
        if is_dialog or _NOTICE_NAME.search(class_and_id(node.element)) or is_sign_in:
            return node
        node = node.parent
    return None


def is_about_notices(title: str) -> bool:
    return bool(_COOKIE.search(title.lower()) or _REQUEST.search(title.lower()))


def is_notice_text(text: str) -> bool:
    text = text.lower()
    return bool((_COOKIE.search(text) and _CONSENT.search(text)) or _REQUEST.search(text))
