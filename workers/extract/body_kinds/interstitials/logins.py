"""Recognises login pages."""

import re

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence
from unfurld.workers.extract.body_kinds.outline import SHORT, TINY
from unfurld.workers.extract.dom import attribute

_SIGN_IN = (
    r"(?:(?:log|sign)[ -]?(?:in|on)|anmeld(?:en|ung)|einloggen|connexion|se connecter"
    r"|inicia?r? sesión|accedi|entrar|inloggen|zaloguj się|logowanie|войти|вход"
    r"|ログイン|登录|로그인)"
)
TITLE = re.compile(
    rf"(?:please |you must |[\w.]+ ){{0,2}}{_SIGN_IN}"
    r"(?: required| page|,? (?:to|into|with|or|and|bei|à|en|/) .{1,40})?"
    r"|(?:authentication|authorization|password) required|members only|welcome back"
)
_PLAIN_TITLE = re.compile(_SIGN_IN + r"(?: required| to (?:continue|view|your).*)?")
URL = re.compile(r"/(?:wp-)?(?:log|sign)[-_]?in(?:\.\w+)?(?:/|$)|/authwall|^login\.")


def is_login_page(evidence: Evidence) -> bool:
    page, length = evidence.page, len(evidence.text)
    by_title, by_url = evidence.has_title(TITLE), bool(URL.search(evidence.address))
    by_exact_title = by_title and evidence.has_title(_PLAIN_TITLE)
    if by_url and length < SHORT and evidence.has_return_url:
        return True
    inputs = {attribute(tag, "type").lower() for tag in page.find_all("input")}
    if "password" in inputs:
        if by_exact_title or (by_title and by_url):
            return True
        is_only_form = len(page.body_text) < TINY and not page.find_all("h1", "p")
        # Some forums hide a login form on every page, for the sake of password managers.
        if is_only_form and not (page.has_open_graph or page.tree.select_one("form[style*=none]")):
            return True
        is_login_url = by_url or evidence.holds_requested_url
        return length < SHORT and (by_title or (is_login_url and not page.has_open_graph))
    if by_title and by_url:
        return length < (SHORT if "email" in inputs else TINY * 1.5)
    # Some login pages ask for the email address first, or build their form with a script.
    is_short = length < (SHORT if "email" in inputs else TINY)
    return by_exact_title and is_short and not page.has_open_graph
