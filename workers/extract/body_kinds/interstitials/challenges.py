"""Recognises bot challenges and other pages that verify the visitor."""

import re
from functools import reduce

from unfurld.workers.extract.body_kinds.interstitials.evidence import Evidence, markup_names
from unfurld.workers.extract.body_kinds.outline import SHORT, TINY
from unfurld.workers.extract.dom import attribute
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import words

TITLE = re.compile(
    r"(?:just a|one|un) (?:moment|instant|momento)(?:,? please)?|(?:nur )?einen moment(?: bitte)?"
    r"|(?:please )?enable cookies|checking your browser before .{1,60}"
    r"|please wait|attention required|one more step|access denied|pardon our interruption"
    r"|access to this page has been (?:denied|blocked)|request (?:unsuccessful|rejected|blocked)"
    r"|(?:sorry, )?you(?: have|['’]ve) been blocked|ddos[- ](?:guard|protection).{0,30}"
    r"|(?:\w++ )?(?:security|bot|robot|human|browser|client|captcha)"
    r" (?:check(?:point)?|verification|challenge|validation)(?: required| page)?"
    r"|(?:please )?(?:are you|(?:verify|confirm|prove|making sure)\w* (?:that )?you(?: are|['’]re))"
    r" (?:not )?(?:a )?(?:human|robot|bot)|(?:checking|verifying) (?:your (?:browser|connection)"
    r"|if the site).{0,60}|verif(?:ication required|ying)|(?:\w+ )?captcha(?: page)?|robot or human"
    r"|sicherheits(?:über)?prüfung|v[ée]rifica\w+ d[ei] (?:sécurité|segur\w+|sicurezza)"
    r"|один момент|вы не робот|проверка (?:браузера|безопасности)|доступ ограничен"
    r"|请稍候|(?:安全|人机|人機|访问|滑动)[验驗][证證]|验证码\w{0,4}|环境异常|访问异常"
    r"|しばらくお待ちください|セキュリティ(?:チェック|確認)|보안 (?:확인|인증)"
)
URL = re.compile(
    r"(?:^|/)(?:\w{0,20}captcha\w{0,10}|sorry|anti-?(?:bot|spider|robot)|verify|verification"
    r"|challenge|blocked|(?:bot|human|security)[-_]?(?:check|verif\w++))(?:[./]|$)"
)
_PHRASES = re.compile(
    r"(?:verif|confirm|prov|mak|check)\w* (?:sure )?(?:that |if )?you(?: are|['’]re) (?:not )?"
    r"(?:a )?(?:human|robot|bot)|checking (?:your browser|if the site connection)"
    r"|enable (?:javascript|js) and (?:cookies to continue|disable any ad)|unusual traffic from"
    r"|press (?:&|and) hold|complete the (?:security check|captcha)|think you were a bot"
    r"|request is being verified|incapsula incident|(?:ray|support) id\b|reference #\d"
    r"|(?:kein|pas un|no eres un|não é um|non sei un|geen|nie jesteś|inte är en) (?:ro)?bot"
    r"|ein mensch sind|êtes (?:un )?humain|eres (?:un )?humano|robot olmadığ|не робот"
    r"|完成\w{0,4}[验驗][证證]|拖动\w{0,4}滑块|不是机器人|ロボットでは(?:ない|ありません)|로봇이 아"
)
_HINT = re.compile(
    r"javascript|browser|v[eé]rif|check|s[eé]cur|denied|block|please wait|moment|bot\b|captcha"
    r"|permission|real person|puzzle|to continue|automatic|prüf|робот|провер|[验驗][证證]|確認|확인"
    r"|認証|인증"
)
_VERIFICATION = re.compile(r"v[eé]rif[iy]|captcha|проверк|[验驗][证證]|認証|인증")
# These markers appear only on challenge pages. The vendors' other scripts are on every page.
_SCRIPT = re.compile(
    rb"_cf_chl_opt|cf-browser-verification|/orchestrate/chl_|captcha-delivery|px-captcha"
    rb"|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)|gokuProps|anubis_challenge|/sgcaptcha/"
    rb"|validateCaptcha|sucuri_cloudproxy_js|bm-verify|ddos-guard/js-challenge|/_fs-ch-"
)
_RELOADS = re.compile(r"location\.reload\(|location(?:\.href)?\s*+=\s*+(?:\w++\.)?location\b")
_SETS_COOKIE = re.compile(r"document\.cookie\s*+=(?!=)")
_WIDGET = (
    "[data-sitekey], .g-recaptcha, .h-captcha, .cf-turnstile, [class*=geetest], altcha-widget, "
    "div[id*=captcha i]:empty, input[name*=captcha i]:not([type=hidden]), img[src*=captcha i]"
)
_ANSWER_FIELD = re.compile(r"captcha|verif|code|answer")


def is_challenge(evidence: Evidence) -> bool:
    if len(evidence.text) >= SHORT:
        return False
    if evidence.has_title(TITLE):
        return _confirms_title(evidence)
    if evidence.was_sent_to(URL) and _confirms_url(evidence):
        return True
    page, is_tiny = evidence.page, len(evidence.text) < TINY
    if page.has_open_graph:
        return is_tiny and has_challenge_script(page)
    is_bare = is_tiny and not page.first_meta("description")
    # A short page with its own title and text may merely mention a bot check.
    if _PHRASES.search(evidence.text) and (
        evidence.is_untitled
        or evidence.has_return_url
        or (is_bare and (evidence.is_noindex or _is_request(evidence)))
        or has_challenge_script(page)
    ):
        return True
    if is_bare and (has_challenge_script(page) or _sets_cookie_and_reloads(evidence)):
        return True
    has_control = evidence.outline.buttons or evidence.outline.links
    if is_bare and not page.title_tag and has_control and _VERIFICATION.search(evidence.text):
        return True
    return _has_only_a_captcha(evidence)


def has_challenge_script(page: Page) -> bool:
    return bool(_SCRIPT.search(page.document.body, 0, 100_000))


def _confirms_title(evidence: Evidence) -> bool:
    """The title alone proves nothing, as articles and songs are also called "Just a moment"."""
    page, text = evidence.page, evidence.text
    if _PHRASES.search(text) or has_challenge_script(page) or _has_only_a_captcha(evidence):
        return True
    rest = reduce(lambda left, title: left.replace(title, "", 1), evidence.titles, text)
    is_blank = len(text) < 20 or not words(rest)
    if page.has_open_graph:
        is_blank &= "bot" in page.title_tag.lower()
        return is_blank or (evidence.is_noindex and bool(_HINT.search(rest)))
    is_bare = len(text) < TINY and not page.first_meta("description")
    return is_blank or evidence.is_noindex or (is_bare and bool(_HINT.search(rest)))


def _confirms_url(evidence: Evidence) -> bool:
    """An ordinary page may be at "/challenge" too, but a real one needs a token in its query."""
    has_subject = " " in "".join(evidence.titles[:1]) or evidence.page.find_all("audio", "video")
    if has_subject and evidence.title_repeats_url and not _HINT.search(evidence.text):
        return False
    has_token = "?" in evidence.page.url or "captcha" in evidence.address
    is_anonymous = evidence.is_untitled or evidence.is_noindex
    is_own_host = URL.match(evidence.address)
    return _asks_for_little(evidence) and bool(has_token or is_anonymous or is_own_host)


def _is_request(evidence: Evidence) -> bool:
    """The phrase is the page's heading, or there is a button with which to comply."""
    return bool(evidence.outline.buttons or _PHRASES.search(evidence.outline.heading.lower()))


def _asks_for_little(evidence: Evidence) -> bool:
    return len(evidence.text) < 3 * TINY and len(evidence.outline.fields) < 2


def _has_only_a_captcha(evidence: Evidence) -> bool:
    """A contact form or a comment form has a CAPTCHA too, but it has other fields as well."""
    outline = evidence.outline
    if not (_asks_for_little(evidence) and (evidence.text or evidence.is_untitled)):
        return False
    widget = evidence.page.tree.select_one(_WIDGET)
    if widget is None or outline.is_in_menu(widget):
        return False
    if sum(line.element.tag == "p" for line in outline.lines) > 3:
        return False
    return all(
        _ANSWER_FIELD.search(markup_names(field)) or attribute(field, "type") == "checkbox"
        for field in outline.fields
    )


def _sets_cookie_and_reloads(evidence: Evidence) -> bool:
    """This is how the simplest challenges prove that the visitor runs scripts."""
    outline = evidence.outline
    if outline.buttons or outline.links or outline.fields or outline.media:
        return False  # The script may belong to a control, such as a switch of language.
    scripts = [script.text for script in evidence.page.find_all("script")[:10]]
    return any(_SETS_COOKIE.search(code) and _RELOADS.search(code) for code in scripts)
