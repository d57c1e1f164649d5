"""Extracts the article fields. They need a full parse, so they are read only on request."""

from html import escape
from itertools import islice

from unfurld.records import Article, Card
from unfurld.urls import origin_of
from unfurld.workers.extract.article.body import ArticleBody, find_body
from unfurld.workers.extract.article.content_html import content_html, paragraph_texts, plain_text
from unfurld.workers.extract.article.noscript import parse_content
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.extract.fields import places_and_events, raw_metadata
from unfurld.workers.extract.fields.bylines import AUTHORS
from unfurld.workers.extract.fields.descriptions import DECLARED_DESCRIPTION, without_markup
from unfurld.workers.extract.fields.embeds import body_embeds
from unfurld.workers.extract.fields.favicons import FAVICON
from unfurld.workers.extract.fields.headline_locator import ArticlePage
from unfurld.workers.extract.fields.headlines import HEADLINE
from unfurld.workers.extract.fields.images import image_candidates
from unfurld.workers.extract.fields.keywords import keywords
from unfurld.workers.extract.fields.language import LANGUAGE, detect_language
from unfurld.workers.extract.fields.published import read_published
from unfurld.workers.extract.fields.site_names import SITE_NAME, is_home_page
from unfurld.workers.extract.rules import try_read
from unfurld.workers.extract.text import one_line, words

# A page needs this many characters of prose to be an article, and fewer if it says it is one.
_MIN_PROSE_IF_DECLARED, _MIN_PROSE = 40, 250
_MIN_LEAD_BYTES = 60
_SAMPLE_CHARS = 20_000  # Keywords and the language are taken from this much text.


def read_article(document: Document) -> Extraction:
    page = ArticlePage(document, parse_content(document))
    rules: dict[str, str] = {}
    published, offset = read_published(page, rules) or (None, None)
    article = Article(
        site_name=SITE_NAME.read(page, rules),
        authors=AUTHORS.read(page, rules) or [],
        published=published,
        offset=offset,
        language=LANGUAGE.read(page, rules),
        favicon_url=FAVICON.read(page, rules),
        embeds=try_read(body_embeds, page, []),
        app_links=try_read(raw_metadata.app_links, page, []),
        meta=try_read(raw_metadata.meta_tags, page, {}),
        open_graph=try_read(raw_metadata.open_graph, page, {}),
        microformats=try_read(raw_metadata.microformats, page, {}),
        place=try_read(places_and_events.place, page, {}),
        event=try_read(places_and_events.event, page, {}),
        rules=rules,
    )
    if guessed_favicon := not article.favicon_url:
        article.favicon_url, rules["favicon"] = origin_of(page.url) + "/favicon.ico", "default"
    images = image_candidates(page, limit=12, body_limit=10)

    def add_text(page: ArticlePage) -> None:
        _add_text(page, article)

    try_read(add_text, page, None)  # This comes last, because it modifies the page's tree.
    return Extraction(
        card=Card(), article=article, candidates=images, guessed_favicon=guessed_favicon
    )


def _add_text(page: ArticlePage, article: Article) -> None:
    headline_rule, headline = HEADLINE.best(page) or (None, None)
    has_description = DECLARED_DESCRIPTION.read(page, {}) is not None
    is_declared = _declares_article(page, article)
    body = find_body(page, is_declared)
    if body is None or not _is_article(page, body, is_declared):
        return
    article.content = content_html(page, body.parts, body.edits)
    if headline_rule:
        article.title, article.rules["title"] = headline, headline_rule.name
    if lead := _lead_paragraph(article.content):
        article.lead = f"<p>{escape(lead, quote=False)}</p>"
        if not has_description:
            article.description, article.rules["description"] = (
                one_line(without_markup(lead)),
                "lead",
            )
    text_words = words(plain_text(article.content[: _SAMPLE_CHARS * 5])[:_SAMPLE_CHARS])
    # Many themes declare English whatever the text is in, so detection overrides English.
    language = detect_language(text_words) if article.language in (None, "English") else None
    if language and language != article.language:
        article.language, article.rules["language"] = language, "text"
    article.keywords = keywords(text_words, page.title, article.language)


def _declares_article(page: ArticlePage, article: Article) -> bool:
    kind = (page.first_meta("og:type") or "").lower()
    return bool("article" in kind or page.json_ld.articles or article.published)


def _is_article(page: ArticlePage, body: ArticleBody, is_declared: bool) -> bool:
    if is_declared or body.is_thread:
        return body.prose >= _MIN_PROSE_IF_DECLARED
    # Even a home page has a paragraph or two about its site.
    return body.prose >= _MIN_PROSE * (3 if is_home_page(page) else 1)


def _lead_paragraph(content: str) -> str | None:
    paragraphs = islice(paragraph_texts(content), 20)
    return next((text for text in paragraphs if len(text.encode()) >= _MIN_LEAD_BYTES), None)
