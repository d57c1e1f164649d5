"""Forum threads and question pages give their posts, and articles still give no comments."""

import pytest

from tests.workers.extract.reading import PARAGRAPHS, PROSE, URL, article, linked, page, tags

FORUM_URL = "https://orchard.test/threads/pruning.7/"
HEAD, HEADLINE = "<title>When to prune?</title>", "<h1>When to prune?</h1>"
POSTS = list(zip(["ada", "bo", "cy", "di", "ed"], [*PARAGRAPHS, "Thanks!"], strict=True))
TEMPLATES = {
    "comments": """<article id="comment-{n}" class="Comment"><aside><a href="/profile/{n}">{name}
        </a> Unwanted rank</aside><time>4 May 2024</time><div class="Comment_content">
        <div class="rich"><p>{text}</p></div><div class="signature">Unwanted motto of the member,
        long and wise.</div></div></article>""",
    "table": """<table id="post{n}"><tr><td><b class="username">{name}</b><div>Unwanted: joined
        1 May 2020</div><td><div>4 May 2024</div><div id="message_{n}">{text}</div></table>""",
    "answers": """<div class="answer"><div class="prose"><p>{text}</p></div><div class="info">
        <span class="time">4 May 2024</span><a href="/users/{n}">{name}</a></div></div>""",
}


def thread(template, posts=POSTS):
    return "".join(template.format(n=n, name=post[0], text=post[1]) for n, post in enumerate(posts))


def assert_has_posts(html):
    places = [html.index(f"<b>{name}</b> <time>4 May 2024</time>") for name, _ in POSTS]
    assert places == sorted(places)
    assert all(html.count(text) == 1 for _, text in POSTS)
    assert "Unwanted" not in html


@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.parametrize("url", [FORUM_URL, URL], ids=["declared", "undeclared"])
def test_a_thread_gives_each_post_under_its_author_and_date(name, url):
    found = article(page(HEAD, f"{HEADLINE}<div>{thread(TEMPLATES[name])}</div>"), url)

    assert_has_posts(found.content)
    assert found.lead == f"<p>{PARAGRAPHS[0]}</p>"


def test_posts_in_noscript_are_read_in_place_of_a_cookie_notice():
    notice = "<div><p>We use cookies on this website, and you can accept or refuse them.</p></div>"
    body = f"{notice}<noscript>{HEADLINE}{thread(TEMPLATES['comments'])}</noscript>"

    assert_has_posts(article(page(HEAD, body)).content)


def test_a_question_that_is_marked_up_unlike_its_answers_comes_first():
    question = "<p>My old pear tree has not been cut for ten years, so when should I start?</p>"
    body = f"{HEADLINE}<div>{question}</div><div>{thread(TEMPLATES['comments'])}</div>"
    html = article(page(HEAD + linked('{"@type": "QAPage"}'), body)).content

    assert html.startswith(f"<div>{question}")
    assert_has_posts(html)


def test_posts_without_a_body_element_are_not_dropped_as_comments():
    posts = thread('<div class="comment"><b>{name}</b><p>{text}</p></div>')
    html = article(page(HEAD, f"{HEADLINE}<div>{posts}</div>"), FORUM_URL).content

    assert all(text in html for text in PARAGRAPHS)


def test_only_a_long_quotation_of_an_earlier_post_is_left_out():
    posts = [
        ("ada", PROSE),
        ("bo", f"<blockquote>{PROSE}</blockquote>I agree."),
        ("cy", "<blockquote>I agree.</blockquote>So do I, after thirty years with a saw."),
    ]
    template = TEMPLATES["answers"].replace("<p>{text}</p>", "{text}")
    html = article(page(HEAD, HEADLINE + thread(template, posts)), FORUM_URL).content

    assert (html.count(PARAGRAPHS[0]), html.count("I agree.")) == (1, 2)


@pytest.mark.parametrize("head", ["", tags(og_type="article"), linked('{"@type": "BlogPosting"}')])
def test_a_short_article_is_not_replaced_by_its_comments(head):
    text = "<p>Here is the old tree on the morning after we finished cutting it back.</p>" * 5
    body = f"{HEADLINE}<div>{text}</div><div>{thread(TEMPLATES['comments'], POSTS * 3)}</div>"

    assert article(page(HEAD + head, body)).content == f"<div>{text}</div>"


def test_an_article_in_a_section_called_forum_gives_no_comments():
    body = f"{HEADLINE}<div>{PROSE}</div><div>{thread(TEMPLATES['comments'])}</div>"
    head = HEAD + linked('{"@type": "Article"}')

    assert (
        article(page(head, body), "https://orchard.test/forum/a").content == f"<div>{PROSE}</div>"
    )


def test_a_list_of_articles_is_no_thread():
    teaser = """<div class="card"><h2><a href="/{n}">Another story about the orchard</a></h2>
        <span class="author">{name}</span><time>4 May</time><p class="summary">{text}</p></div>"""

    assert article(page(HEAD, thread(teaser))).content is None
