"""Recognises a soft 404: a page that says "not found" though its status is 200.

A mistake here makes a real page look deleted, so a page that is about the error must stay.
"""

import re

from unfurld.workers.extract.body_kinds.interstitials.evidence import (
    Evidence,
    markup_names,
    title_parts,
)
from unfurld.workers.extract.body_kinds.outline import TINY, Outline
from unfurld.workers.extract.dom import Element, ancestors, attribute, parent_of
from unfurld.workers.extract.fields.site_names import is_site_name
from unfurld.workers.extract.text import comparison_key

_THING = r"(?:page|file|article|post|product|item|content|video|user|profile|document|url|resource)"
_NOT_FOUND = (
    rf"(?:(?:th(?:e|is|at) )?(?:requested )?{_THING} (?:you.{{5,25}} )?"
    r"(?:(?:was |is )?not found|(?:can ?not|can['’]t|could ?n[o'’]t) be found|does ?n[o'’]t exist"
    r"|no longer exists|is(?: no longer| not|n['’]t) available)"
    rf"|(?:we )?(?:can ?not|can['’]t|could ?n[o'’]t) (?:seem to )?find (?:th\w+|your) {_THING}"
    rf"(?: you.{{5,25}})?|no such {_THING}"
    r"|(?:die(?:se)? )?(?:\w+ )?seite (?:wurde |konnte )?(?:leider )?"
    r"(?:nicht gefunden(?: werden)?|existiert nicht)"
    r"|(?:cette |la )?page (?:est )?(?:introuvable|non trouvée|n['’]existe p\w+)"
    r"|(?:esta |la |a )?p[áa]gina (?:no encontrada|não encontrada|n[oã]o? existe|non trovata"
    r"|niet gevonden|nu a fost găsită)|no se (?:ha )?encontr\w+ la página"
    r"|nie znaleziono strony|strona nie (?:istnieje|została znaleziona)|stránka nenalezena"
    r"|sidan (?:hittades inte|kunde inte hittas|finns inte)|siden? (?:ble[v]? )?ikke fun[dn]et"
    r"|fant ikke siden|kunne ikke finde siden|stránka (?:nebyla nalezena|sa nenašla|neexistuje)"
    r"|sivua ei löy\w+|az oldal nem található|sayfa bulunamadı|halaman tidak ditemukan"
    r"|không tìm thấy trang|страница не (?:найдена|существует)|сторінк[ау] не знайден[ао]"
    r"|η σελίδα δεν? βρέθηκε|الصفحة غير موجودة|הדף לא נמצא|ไม่พบหน้า\S{0,20}"
    r"|\w{0,8}(?:页面|頁面|网页|網頁)(?:不存在|未找到|没有找到|找不到了?)|(?:找不到|未找到)\w{0,3}[页頁]面?"
    r"|(?:お探しの|指定された)?ページ[がは]見つかりません(?:でした)?|페이지를 찾을 수 없습니다)"
)
_APOLOGY = r"(?:(?:wh?o+ps|o+ps|ups|hoppla|sorry|uh[ -]oh|抱歉|很抱歉)\W{1,3})?"
_CODE = r"(?:(?:http|erro?r?|erreur|errore|fehler|ошибка) ?)?404(?: ?(?:error|page|错误|エラー))?"
_VAGUE = "not found|nothing found|nicht gefunden|introuvable|no encontrado|не найдено"
_STATEMENT = re.compile(
    rf"{_APOLOGY}(?:{_CODE}\W{{0,3}})?(?:{_NOT_FOUND}|{_VAGUE})"
    rf"(?:\W{{0,3}}{_CODE}\)?)?"
)
_BARE_CODE = re.compile(rf"{_APOLOGY}{_CODE}(?:[:.!,] ?\D{{1,50}})?")
TITLE = re.compile(f"{_STATEMENT.pattern}|{_BARE_CODE.pattern}")
# In a deeper path, such as "/issues/404", the number may be that of an item.
URL = re.compile(
    r"^[^/]++(?:/\w\w(?:-\w\w)?)?/(?:errors?[-_/]?)?(?:404|(?:page[-_]?)?not[-_]?found)(?:\.\w+|/)?$"
)
_SENTENCE = re.compile(_NOT_FOUND)
_ERROR_CODE = re.compile(r"(?:error|erreur|fehler|ошибка)\W{1,2}404|404 error")
_MARKUP_NAME = re.compile(r"(?:error|page)[-_]?404|not[-_]?found")
_LINKED_HEADING = ":is(h2, h3, h4) > a[href]:not([href*='#'])"
_MAX_TEASER_LINES = 5
_WORK_TYPES = ("music.", "video.", "book", "product")
_MAX_PROSE_CHARS, _MAX_PARAGRAPHS, _PARAGRAPH_CHARS = 3 * TINY, 2, 70


def is_soft_404(evidence: Evidence) -> bool:
    page, outline = evidence.page, evidence.outline
    # Sites that are rendered ahead of time for crawlers declare the true status in this tag.
    if page.first_meta("prerender-status-code") in ("404", "410"):
        return True
    titles = _titles(evidence)
    statements = list(filter(_STATEMENT.fullmatch, titles))
    # A list of suggested pages is not content, so links do not count.
    prose = [line.text.lower() for line in outline.lines if line.element.tag != "a"]
    if _is_much(prose):
        if is_long_soft_404(evidence):
            return True
        # This much text is an article on the subject, unless the markup says otherwise.
        by_markup = statements and (evidence.is_noindex or _is_named_404(evidence))
        return bool(by_markup) and not _is_a_work(evidence, titles)
    # "Not Found" is also the name of films and songs, which have cards of their own.
    if any(not (page.has_open_graph and re.fullmatch(_VAGUE, title)) for title in statements):
        return not _is_a_work(evidence, titles)
    lead = " ".join(prose[:3])
    by_words = bool(_SENTENCE.search(lead))
    if by_words and _is_only_statement(evidence, prose):
        return True
    # Each of the remaining signs is weak, so it needs another one beside it.
    by_code = any(map(_BARE_CODE.fullmatch, titles))
    signs = by_words + bool(statements) + _is_named_404(evidence) + 2 * evidence.was_sent_to(URL)
    signs += by_code or (by_words and bool(_ERROR_CODE.search(lead)))
    if not signs or _is_a_work(evidence, titles):
        return False
    # A page whose name is "404" says so in both its title and its heading.
    if by_code and outline.heading and not (outline.media or page.has_open_graph):
        signs += ("404" in page.title_tag) != ("404" in outline.heading)
    return signs > 1 or evidence.is_noindex or _is_dead_end(evidence)


def is_long_soft_404(evidence: Evidence) -> bool:
    """The heading says "not found", and nearly all the other text suggests other pages."""
    outline, titles = evidence.outline, _titles(evidence)
    heading = title_parts(outline.heading)
    if not (any(map(_SENTENCE.search, heading)) and any(map(_STATEMENT.fullmatch, heading))):
        return False
    if not any(map(_STATEMENT.fullmatch, titles)):
        return False
    prose = [line.text for line in outline.lines if not _is_in_teaser(outline, line.element)]
    return not (_is_much(prose) or _is_a_work(evidence, titles))


def _is_much(prose: list[str]) -> bool:
    paragraphs = sum(len(line) > _PARAGRAPH_CHARS for line in prose)
    return sum(map(len, prose)) > _MAX_PROSE_CHARS or paragraphs > _MAX_PARAGRAPHS


def _is_in_teaser(outline: Outline, element: Element) -> bool:
    """A teaser is a link, or a few lines under a heading that links to another page."""
    return any(
        tag.tag == "a"
        or (0 < len(outline.lines_in(tag)) <= _MAX_TEASER_LINES and tag.select_one(_LINKED_HEADING))
        for tag in (element, *ancestors(element, 3))
    )


def _titles(evidence: Evidence) -> list[str]:
    """Return what the page calls itself. A heading is overruled by a card of the page's own."""
    page = evidence.page
    declared = page.first_meta("og:title") or ""
    is_site_wide = not page.has_open_graph or any(
        is_site_name(page, part) for part in title_parts(declared)[:1]
    )
    heading = evidence.outline.heading if is_site_wide else ""
    name, _, rest = page.title_tag[:TINY].partition(": ")
    title = rest if rest and is_site_name(page, name) else page.title_tag
    return title_parts(title, declared, heading)


def _is_only_statement(evidence: Evidence, prose: list[str]) -> bool:
    is_first = any(map(_STATEMENT.fullmatch, title_parts(prose[0].partition(". ")[0])))
    return is_first and len(evidence.text) < TINY and not evidence.outline.media


def _is_a_work(evidence: Evidence, titles: list[str]) -> bool:
    """An article, a song or a bug report may be called "Page not found"."""
    page = evidence.page
    if page.json_ld.articles or page.first_meta("article:published_time"):
        return True
    if (page.first_meta("og:type") or "").startswith(_WORK_TYPES):
        return True
    marks = page.find_all("pre", "time", "video", "audio")[:10]
    # A missing page may list recent posts with their dates, so many of these prove nothing.
    if len([tag for tag in marks if not evidence.outline.is_in_menu(tag)]) in (1, 2):
        return True
    # A URL that was asked for by this very name leads to a page with that title.
    slug = comparison_key(evidence.address.rstrip("/").rpartition("/")[2])
    if slug not in map(comparison_key, titles) or page.document.redirected_from:
        return False
    rest = " ".join(line.text.lower() for line in evidence.outline.lines[1:])
    return len(rest) > TINY // 4 and not _SENTENCE.search(rest)


def _is_named_404(evidence: Evidence) -> bool:
    page, lines = evidence.page, evidence.outline.lines
    first = lines[0].element if lines else None
    around = (page.body, page.tree.select_one("main"), first and parent_of(first))
    by_markup = any(tag and _MARKUP_NAME.search(markup_names(tag)) for tag in around)
    link = page.tree.select_one("link[rel=canonical]")
    canonical = page.resolve(attribute(link, "href") if link else page.first_meta("og:url"))
    return by_markup or bool(canonical and canonical != page.url and URL.search(canonical))


def _is_dead_end(evidence: Evidence) -> bool:
    """The page is blank, or it offers nothing but a link to the home page."""
    page, outline = evidence.page, evidence.outline
    if any("404" not in attribute(media, "src") for media in outline.media):
        return False
    if len(outline.links) != 1:
        return len(evidence.text) < 20 and not page.has_open_graph
    url = page.resolve(attribute(outline.links[0], "href"))
    return url is not None and len(url.split("/", 3)[3]) <= len("en/")
