"""Everything that a whole page adds to its card."""

from html import escape
from itertools import islice

from unfurld.records import Article, Card
from unfurld.urls import origin_of
from unfurld.workers.extract import places, raw_metadata
from unfurld.workers.extract.article_header import WholePage
from unfurld.workers.extract.body import Body, find_body
from unfurld.workers.extract.bylines import AUTHORS
from unfurld.workers.extract.content import write_content
from unfurld.workers.extract.descriptions import DECLARED_DESCRIPTION
from unfurld.workers.extract.embeds import shown_embeds
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.extract.headlines import HEADLINE
from unfurld.workers.extract.images import candidates
from unfurld.workers.extract.keywords import keywords
from unfurld.workers.extract.language import LANGUAGE, written_in
from unfurld.workers.extract.page import Element, shown_text
from unfurld.workers.extract.published import read_published
from unfurld.workers.extract.rules import attempt
from unfurld.workers.extract.text import words
from unfurld.workers.extract.titles import SITE_NAME, is_front_page

# Characters of prose that make an article of a page that claims to be one, and of any other.
_SHORTEST_CLAIMED, _SHORTEST = 40, 250
_SHORTEST_LEAD = 60
_TEXT_READ = 20_000  # Characters that keywords and the language are taken from.


def read_article(document: Document) -> Extraction:
    page = WholePage(document, document.body)
    rules: dict[str, str] = {}
    published, offset = read_published(page, rules) or (None, None)
    article = Article(
        site_name=SITE_NAME.read(page, rules),
        authors=AUTHORS.read(page, rules) or [],
        published=published,
        offset=offset,
        language=LANGUAGE.read(page, rules),
        favicon_url=attempt(raw_metadata.favicon_url, page, None),
        embeds=attempt(shown_embeds, page, []),
        app_links=attempt(raw_metadata.app_links, page, []),
        meta=attempt(raw_metadata.meta_tags, page, {}),
        open_graph=attempt(raw_metadata.open_graph, page, {}),
        microformats=attempt(raw_metadata.microformats, page, {}),
        place=attempt(places.place, page, {}),
        event=attempt(places.event, page, {}),
        rules=rules,
    )
    if guessed_favicon := not article.favicon_url:
        article.favicon_url, rules["favicon"] = origin_of(page.url) + "/favicon.ico", "default"
    images = candidates(page, most=12, most_shown=10)

    def add_text(page: WholePage) -> None:
        _add_text(page, article)

    attempt(add_text, page, None)  # Last, because it takes the page apart.
    return Extraction(
        card=Card(), article=article, candidates=images, guessed_favicon=guessed_favicon
    )


def _add_text(page: WholePage, article: Article) -> None:
    headline = next(HEADLINE.offers(page), None)
    is_described = DECLARED_DESCRIPTION.read(page, {}) is not None
    is_claimed = _claims_article(page, article)
    body = find_body(page)
    if body is None or not _is_article(page, body, is_claimed):
        return
    article.content = write_content(page, body.element)
    if headline:
        article.rules["title"], article.title = headline
    if lead := _lead(body.element):
        article.lead = f"<p>{escape(lead, quote=False)}</p>"
        if not is_described:
            article.description, article.rules["description"] = lead, "lead"
    text_words = words(" ".join(map(str, body.element.itertext()))[:_TEXT_READ])
    # Themes are left set to English whatever their owners write, so the text has the last word.
    language = written_in(text_words) if article.language in (None, "English") else None
    if language and language != article.language:
        article.language, article.rules["language"] = language, "text"
    article.keywords = keywords(text_words, page.title, article.language)


def _claims_article(page: WholePage, article: Article) -> bool:
    kind = (page.first("og:type") or "").lower()
    return bool("article" in kind or page.linked_data.articles or article.published)


def _is_article(page: WholePage, body: Body, is_claimed: bool) -> bool:
    if is_claimed:
        return body.prose >= _SHORTEST_CLAIMED
    # A front page has a paragraph or two about its site.
    return body.prose >= _SHORTEST * (3 if is_front_page(page) else 1)


def _lead(body: Element) -> str | None:
    paragraphs = (shown_text(paragraph) for paragraph in islice(body.iter("p"), 20))
    return next((text for text in paragraphs if len(text.encode()) >= _SHORTEST_LEAD), None)
