"""Recognises cookie, sign-in and JavaScript notices, which may be a page's only prose."""

import re
from collections.abc import Iterable

from unfurld.workers.extract.dom import visible_text
from unfurld.workers.extract.text_density import DomNode

_MAX_NOTICE_CHARS = 2500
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
    blocks = (node for node in nodes if node.own_prose)
    in_notices = sum(
        node.own_prose for node in blocks if is_notice_text(visible_text(node.element, 400))
    )
    return in_notices * 2 > prose


def is_about_notices(title: str) -> bool:
    return bool(_COOKIE.search(title.lower()) or _REQUEST.search(title.lower()))


def is_notice_text(text: str) -> bool:
    text = text.lower()
    return bool((_COOKIE.search(text) and _CONSENT.search(text)) or _REQUEST.search(text))
