"""Finds what a page's author wrote: the posts of a thread, or else the main text."""

from typing import NamedTuple

from unfurld.workers.extract.article.cleanup import clean_main_text
from unfurld.workers.extract.article.content_html import Edits, Part
from unfurld.workers.extract.article.content_roles import ContentRole
from unfurld.workers.extract.article.formulas import normalise_formulas
from unfurld.workers.extract.article.main_text import MainText, find_main_text
from unfurld.workers.extract.article.post_cleanup import clean_posts
from unfurld.workers.extract.article.text_density import MeasuredPage
from unfurld.workers.extract.article.threads import (
    Post,
    declares_thread,
    find_posts,
    has_thread_url,
)
from unfurld.workers.extract.fields.headline_locator import ArticlePage

_MIN_MAIN_PROSE = 100
_MIN_OPENING_PROSE = 40


class ArticleBody(NamedTuple):
    parts: list[Part]
    edits: Edits
    prose: int  # This is the approximate length of its running text.
    is_thread: bool = False


def find_body(page: ArticlePage, is_declared_article: bool) -> ArticleBody | None:
    """Return the content without its boilerplate. This modifies the formulas in the page's tree."""
    headline = page.headline
    normalise_formulas(page.tree)
    measured = MeasuredPage(page.elements[0], headline)
    is_forum = declares_thread(page)
    # Comments on an article or a product look just like the posts of a thread.
    has_other_subject = page.json_ld.articles or page.json_ld.of_type("product")
    may_be_thread = is_forum or has_thread_url(page) or not has_other_subject
    if may_be_thread and (posts := find_posts(measured, is_forum)):
        opening = _opening_text(page, measured, posts[0])
        if is_forum or not opening:
            return _thread(page, measured, opening, posts)
    main = find_main_text(measured, page.title)
    has_little = main is None or main.prose < _MIN_MAIN_PROSE
    if has_little and (is_forum or not (is_declared_article and _has_comments(measured))):
        main = find_main_text(measured, page.title, keep_unrelated=True)
    if main is None:
        return None
    edits = Edits(set(), {})
    return ArticleBody(clean_main_text(page, measured, main, edits), edits, main.prose)


def _opening_text(page: ArticlePage, measured: MeasuredPage, first: Post) -> MainText | None:
    """Find an article above its comments, or an opening post that is marked up unlike the rest."""
    main = find_main_text(measured, page.title, end=first.container.index, from_headline=True)
    return main if main and main.prose >= _MIN_OPENING_PROSE else None


def _thread(
    page: ArticlePage, measured: MeasuredPage, opening: MainText | None, posts: list[Post]
) -> ArticleBody:
    edits = Edits(set(), {})
    parts = clean_main_text(page, measured, opening, edits) if opening else []
    clean_posts(measured, [post.body for post in posts], edits)
    parts += [Part(post.body.element, post.author, post.date, is_post=True) for post in posts]
    prose = sum(post.body.text for post in posts) + (opening.prose if opening else 0)
    return ArticleBody(parts, edits, prose, is_thread=True)


def _has_comments(measured: MeasuredPage) -> bool:
    """A single element with such a name may well be the article, as in "comment-piece"."""
    blocks = (node for node in measured.nodes if node.prose)
    return sum(node.role is ContentRole.UNRELATED for node in blocks) > 1
