"""Pages that stand in front of the one that was asked for.

A title alone proves nothing, since articles and songs are called "Just a moment" too. A wall
also has little to read, and shows the means of getting past it.
"""

import re
from functools import reduce

from unfurld.workers.extract.extraction import Interstitial
from unfurld.workers.extract.page import Element, Page
from unfurld.workers.extract.text import words
from unfurld.workers.extract.titles import SEPARATOR, headings

_BARE, _SPARSE, _WORDY = 200, 1200, 5000  # Characters of visible text.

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
_CHALLENGE_WORDS = re.compile(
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
# Only what challenge pages carry. Their vendors put other scripts on every page that they guard.
_CHALLENGE_CODE = re.compile(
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
_CONSENT_ADDRESS = re.compile(
    r"^(?:consent|guce|myprivacy)\.|/(?:cookie-?|privacy-?|collect)?"
    r"(?:consent|zustimmung|cookiewall|privacy-?(?:gate|wall))(?:/|$)"
)
_ACCEPT = re.compile(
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
_LOGIN_ADDRESS = re.compile(r"/(?:wp-)?(?:log|sign)[-_]?in(?:\.\w+)?(?:/|$)|/authwall|^login\.")
_WAY_BACK = re.compile(r"[?&](?:next|continue|(?:return|redirect)\w*|\w+_redirect)=", re.IGNORECASE)

_ANY_TITLE = re.compile(
    "|".join(kind.pattern for kind in (_CHALLENGE_TITLE, _CONSENT_TITLE, _LOGIN_TITLE))
)


def may_be_wall(page: Page) -> bool:
    """A quick look at the titles and address, to tell whether the page must be read in full."""
    address = _address(page)
    heading = next((line for _, line in headings(page, "h1")), "")
    return bool(
        _says(_ANY_TITLE, _phrases(page.title_tag, page.first("og:title") or "", heading))
        or _CONSENT_ADDRESS.search(address)
        or _LOGIN_ADDRESS.search(address)
    )


def wall(page: Page) -> Interstitial | None:
    """Name the wall that a fully parsed page is, if it is one."""
    text = page.prose
    if len(text) > _WORDY:
        return None
    titles = _phrases(page.title_tag, page.first("og:title") or "")
    # A page that says what it is about may be named anything, and may hold a form.
    described = page.first("og:title") and page.first("og:description", "og:image")
    if not described:
        own = (line for tag, line in headings(page, "h1", "h2") if _heads_page(page, tag))
        titles += _phrases(next(own, ""))
    if len(text) < _SPARSE and _is_challenge(page, titles, text.lower(), bool(described)):
        return Interstitial.CHALLENGE
    if page.linked_data.articles:
        return None
    if _is_consent(page, titles):
        return Interstitial.CONSENT
    return Interstitial.LOGIN if _is_login(page, titles, len(text), bool(described)) else None


def _heads_page(page: Page, heading: Element) -> bool:
    """An `h2` may head a box on a page, so it counts only where there is next to nothing else."""
    return heading.tag == "h1" or (len(page.prose) < _BARE and not any(headings(page, "h1")))


def _is_challenge(page: Page, titles: list[str], text: str, described: bool) -> bool:
    named = _says(_CHALLENGE_TITLE, titles)
    if described and not named:
        return False
    worded = bool(_CHALLENGE_WORDS.search(text))
    coded = bool(_CHALLENGE_CODE.search(page.document.body, 0, 100_000))
    unlisted = "noindex" in (page.first("robots") or "").lower()
    bare = len(text) < _BARE and not described and not page.first("description")
    if named:
        rest = reduce(lambda left, title: left.replace(title, "", 1), titles, text)
        is_blank = len(text) < 20 or not words(rest)
        is_blank &= not described or "bot" in page.title_tag.lower()
        hinted = (bare or unlisted) and bool(_CHALLENGE_HINT.search(rest))
        return worded or coded or is_blank or hinted or (unlisted and not described)
    # With a title of its own and words of its own, it is a short page that mentions a check.
    anonymous = not page.title_tag or page.title_tag.lower() in _address(page)
    return (coded and (bare or worded)) or (worded and (anonymous or (bare and unlisted)))


def _is_consent(page: Page, titles: list[str]) -> bool:
    named, placed = _says(_CONSENT_TITLE, titles), _CONSENT_ADDRESS.search(_address(page))
    if not (named or placed):
        return False
    controls = [tag for tag in page.tags("button", "input", "a") if not _in_banner(page, tag)]
    labels = (f"{tag.get('value', '')} {tag.xpath('string()')}".lower() for tag in controls[:200])
    accepts = any(_ACCEPT.search(label) for label in labels if len(label.strip()) < 60)
    text = page.prose.lower()
    if len(text) < _BARE and named and placed:
        return True
    return accepts and any(word in text for word in ("cookie", "consent", "privacy", "tracking"))


def _in_banner(page: Page, tag: Element) -> bool:
    """The cookie banner of a page that has matter of its own is not the page."""
    return page.is_aside(tag) and any(
        len(paragraph.text or "") > 80
        and "cookie" not in (paragraph.text or "").lower()
        and not page.is_aside(paragraph)
        for paragraph in list(page.tags("p"))[:10]
    )


def _is_login(page: Page, titles: list[str], length: int, described: bool) -> bool:
    named, placed = _says(_LOGIN_TITLE, titles), bool(_LOGIN_ADDRESS.search(_address(page)))
    inputs = {tag.get("type", "text").lower() for tag in page.tags("input")}
    plain = _says(_PLAIN_LOGIN_TITLE, titles)
    if placed and length < _SPARSE and _WAY_BACK.search(page.url):
        return True
    if "password" in inputs:
        is_only_form = length < _BARE and not described and next(page.tags("h1", "p"), None) is None
        if plain or (named and placed) or is_only_form:
            return True
        return length < _SPARSE and (named or (placed and not described))
    if named and placed:
        return length < (_SPARSE if "email" in inputs else _BARE * 1.5)
    # Some ask for the address first, or draw their form with a script.
    return plain and length < (_SPARSE if "email" in inputs else _BARE) and not described


def _phrases(*titles: str) -> list[str]:
    parts = (part for title in titles if len(title) < 120 for part in SEPARATOR.split(title)[::2])
    return [part.lower().strip(" .…!?:") for part in parts if part]


def _says(pattern: re.Pattern[str], phrases: list[str]) -> bool:
    return any(map(pattern.fullmatch, phrases))


def _address(page: Page) -> str:
    return page.url.partition("//")[2].partition("?")[0].lower()
