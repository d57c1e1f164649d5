"""Detects interstitials: bot challenges, consent pages and login pages.

The title alone proves nothing, because articles and songs are also called "Just a moment". An
interstitial must also have little text, and other evidence such as a form or a challenge script.
"""

import re
from functools import reduce
from itertools import islice

from unfurld.workers.extract.dom import (
    Element,
    attribute,
    leading_text,
)
from unfurld.workers.extract.extraction import Interstitial
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import words
from unfurld.workers.extract.titles import SEPARATOR, headings

_TINY, _SHORT, _LONG = 200, 1200, 5000  # These are lengths of the visible text.

_CHALLENGE_TITLE = re.compile(
    r"(?:just a|one|un) (?:moment|instant|momento)(?:,? please)?|(?:nur )?einen moment(?: bitte)?"
    r"|(?:please )?enable cookies|checking your browser before .{1,60}|вы не робот"
    r"|please wait|attention required|one more step|access denied|pardon our interruption"
    r"|access to this page has been (?:denied|blocked)|request (?:unsuccessful|rejected|blocked)"
    r"|(?:sorry, )?you(?: have|['’]ve) been blocked|ddos[- ](?:guard|protection).{0,30}"
    r"|(?:\w+ )?(?:security|bot|robot|human|browser|client|captcha)"
    r" (?:check(?:point)?|verification|challenge|validation)(?: required| page)?"
    r"|(?:please )?(?:are you|(?:verify|confirm|prove|making sure)\w* (?:that )?you(?: are|['’]re))"
    r" (?:not )?(?:a )?(?:human|robot|bot)|(?:checking|verifying) (?:your (?:browser|connection)"
    r"|if the site).{0,60}|verif(?:ication required|ying)|(?:\w+ )?captcha(?: page)?|robot or human"
    r"|请稍候|しばらくお待ちください|один момент|вы не робот"
)
_CHALLENGE_PHRASES = re.compile(
    r"(?:verif|confirm|prov|mak|check)\w* (?:sure )?(?:that |if )?you(?: are|['’]re) (?:not )?"
    r"(?:a )?(?:human|robot|bot)|checking (?:your browser|if the site connection)"
    r"|enable (?:javascript|js) and (?:cookies to continue|disable any ad)|unusual traffic from"
    r"|press (?:&|and) hold|complete the (?:security check|captcha)|think you were a bot"
    r"|request is being verified|incapsula incident|(?:ray|support) id\b|reference #\d"
)
_CHALLENGE_HINT = re.compile(
    r"javascript|browser|verif|check|secur|denied|block|please wait|moment|bot\b|captcha|permission"
    r"|real person|puzzle|to continue|automatic|робот"
)
# These markers appear only on challenge pages. The vendors' other scripts are on every page.
_CHALLENGE_SCRIPT = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|/orchestrate/chl_|captcha-delivery\.com|px-captcha"
    rb"|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)|gokuProps|anubis_challenge|/sgcaptcha/"
    rb"|validateCaptcha|sucuri_cloudproxy_js|bm-verify|ddos-guard/js-challenge|/_fs-ch-"
)

_CONSENT_TITLE = re.compile(
    r"(?:before you continue|bevor sie (?:zu|fortfahren)|avant d['’]accéder|avant de continuer"
    r"|antes de (?:ir a|continuar)|prima di continuare|voordat je (?:verder|door)gaat).{0,40}"
    r"|(?:(?:cookies?|privacy)[ -]?)?(?:consent|wall|gate)(?: required| page)?"
    r"|we (?:value|respect|care about) your privacy|(?:we use|this (?:web)?site uses) cookies"
    r"|(?:your |manage )?(?:privacy|cookie) (?:choices|settings|preferences|notice|matters)"
    r"|.{0,20} privacy gate|.{0,20} is (?:now )?(?:a )?part of .{0,20}family of brands"
    r"|(?:cookie-)?(?:zustimmung|einwilligung)|(?:cookie|datenschutz)-?einstellungen|cookiemuur"
)
_CONSENT_URL = re.compile(
    r"^(?:consent|guce|myprivacy)\.|/(?:cookie-?|privacy-?|collect)?"
    r"(?:consent|zustimmung|cookiewall|privacy-?(?:gate|wall))(?:/|$)"
)
_ACCEPT_LABEL = re.compile(
    r"\b(?:accept|agree|allow all|akzeptier|zustimm|einverstanden|acept|accett|aceit|akkoord)"
    r"|^\s*+(?:continue|ok|got it)\s*+$"
)

_SIGN_IN = (
    r"(?:(?:log|sign)[ -]?(?:in|on)|anmeld(?:en|ung)|einloggen|connexion|se connecter"
    r"|inicia?r? sesión|accedi|entrar|inloggen|zaloguj się|logowanie|войти|вход"
    r"|ログイン|登录|로그인)"
)
_LOGIN_TITLE = re.compile(
    rf"(?:please |you must |[\w.]+ ){{0,2}}{_SIGN_IN}"
    r"(?: required| page|,? (?:to|into|with|or|and|bei|à|en|/) .{1,40})?"
    r"|(?:authentication|authorization|password) required|members only|welcome back"
)
_PLAIN_LOGIN_TITLE = re.compile(_SIGN_IN + r"(?: required| to (?:continue|view|your).*)?")
_LOGIN_URL = re.compile(r"/(?:wp-)?(?:log|sign)[-_]?in(?:\.\w+)?(?:/|$)|/authwall|^login\.")
_RETURN_URL = re.compile(
    r"[?&](?:next|continue|(?:return|redirect)\w*|\w+_redirect)=", re.IGNORECASE
)

_ANY_TITLE = re.compile(
    "|".join(kind.pattern for kind in (_CHALLENGE_TITLE, _CONSENT_TITLE, _LOGIN_TITLE))
)


def may_be_interstitial(page: Page) -> bool:
    """Check only the titles and the URL, to decide cheaply whether to parse the whole page."""
    host_path = _host_path(page)
    heading = next((line for _, line in headings(page, "h1")), "")
    titles = set(_title_parts(*{page.title_tag, page.first_meta("og:title") or "", heading}))
    by_url = _CONSENT_URL.search(host_path) or _LOGIN_URL.search(host_path)
    return bool(by_url) or any(map(_ANY_TITLE.fullmatch, titles))


def detect_interstitial(page: Page) -> Interstitial | None:
    """Classify a fully parsed page. An ordinary page gives None."""
    text = page.body_text
    if len(text) > _LONG:
        return None
    titles = _title_parts(page.title_tag, page.first_meta("og:title") or "")
    # On a page with Open Graph metadata, a suspicious heading or a form is not evidence.
    if not page.has_open_graph:
        lines = (line for tag, line in headings(page, "h1", "h2") if _is_main_heading(page, tag))
        titles += _title_parts(next(lines, ""))
    if len(text) < _SHORT and _is_challenge(page, titles, text.lower()):
        return Interstitial.CHALLENGE
    if page.json_ld.articles:
        return None
    if _is_consent(page, titles):
        return Interstitial.CONSENT
    return Interstitial.LOGIN if _is_login(page, titles, len(text)) else None


def has_challenge_script(page: Page) -> bool:
    return bool(_CHALLENGE_SCRIPT.search(page.document.body, 0, 100_000))


def _is_main_heading(page: Page, heading: Element) -> bool:
    """An `h2` may be the heading of a widget, so it counts only on an almost empty page."""
    return heading.tag == "h1" or (len(page.body_text) < _TINY and not any(headings(page, "h1")))


def _is_challenge(page: Page, titles: list[str], text: str) -> bool:
    by_title = _any_match(_CHALLENGE_TITLE, titles)
    if page.has_open_graph and not by_title:
        return False
    by_text = bool(_CHALLENGE_PHRASES.search(text))
    by_script = has_challenge_script(page)
    noindex = "noindex" in (page.first_meta("robots") or "").lower()
    is_tiny = len(text) < _TINY and not page.has_open_graph and not page.first_meta("description")
    if by_title:
        rest = reduce(lambda left, title: left.replace(title, "", 1), titles, text)
        is_blank = len(text) < 20 or not words(rest)
        is_blank &= not page.has_open_graph or "bot" in page.title_tag.lower()
        by_hint = (is_tiny or noindex) and bool(_CHALLENGE_HINT.search(rest))
        return by_text or by_script or is_blank or by_hint or (noindex and not page.has_open_graph)
    # A short page with its own title and text may merely mention a bot check.
    is_untitled = not page.title_tag or page.title_tag.lower() in _host_path(page)
    if by_text:
        return by_script or is_untitled or (is_tiny and noindex)
    return by_script and is_tiny


def _is_consent(page: Page, titles: list[str]) -> bool:
    by_title, by_url = _any_match(_CONSENT_TITLE, titles), _CONSENT_URL.search(_host_path(page))
    if not (by_title or by_url):
        return False
    controls = (tag for tag in page.find_all("button", "input", "a") if not _in_banner(page, tag))
    labels = (f"{attribute(tag, 'value')} {tag.text()}".lower() for tag in islice(controls, 200))
    accepts = any(_ACCEPT_LABEL.search(label) for label in labels if len(label.strip()) < 60)
    text = page.body_text.lower()
    if len(text) < _TINY and by_title and by_url:
        return True
    return accepts and any(word in text for word in ("cookie", "consent", "privacy", "tracking"))


def _in_banner(page: Page, tag: Element) -> bool:
    """A cookie banner on a page with real content does not make it a consent page."""
    return page.is_boilerplate(tag) and any(
        len(leading_text(paragraph)) > 80
        and "cookie" not in leading_text(paragraph).lower()
        and not page.is_boilerplate(paragraph)
        for paragraph in page.find_all("p")[:10]
    )


def _is_login(page: Page, titles: list[str], length: int) -> bool:
    by_title, by_url = _any_match(_LOGIN_TITLE, titles), bool(_LOGIN_URL.search(_host_path(page)))
    inputs = {attribute(tag, "type").lower() for tag in page.find_all("input")}
    by_exact_title = _any_match(_PLAIN_LOGIN_TITLE, titles)
    if by_url and length < _SHORT and _RETURN_URL.search(page.url):
        return True
    if "password" in inputs:
        is_only_form = length < _TINY and not page.find_all("h1", "p")
        if by_exact_title or (by_title and by_url) or (is_only_form and not page.has_open_graph):
            return True
        return length < _SHORT and (by_title or (by_url and not page.has_open_graph))
    if by_title and by_url:
        return length < (_SHORT if "email" in inputs else _TINY * 1.5)
    # Some login pages ask for the email address first, or build their form with a script.
    is_short = length < (_SHORT if "email" in inputs else _TINY)
    return by_exact_title and is_short and not page.has_open_graph


def _title_parts(*titles: str) -> list[str]:
    parts = (part for title in titles if len(title) < 120 for part in SEPARATOR.split(title)[::2])
    return [part.lower().strip(" .…!?:") for part in parts if part]


def _any_match(pattern: re.Pattern[str], titles: list[str]) -> bool:
    return any(map(pattern.fullmatch, titles))


def _host_path(page: Page) -> str:
    return page.url.partition("//")[2].partition("?")[0].lower()
