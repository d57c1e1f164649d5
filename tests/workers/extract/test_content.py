"""What an article's content keeps of the author's work, and what it leaves out."""

import re

import pytest

from tests.workers.extract.reading import PARAGRAPHS, PROSE, article, page, tags

TEXT = "Two growers may use one press if both of them sign the register at the farm office."
MORE = "<p>Burn the prunings or take them away, because canker lives on in the cut wood.</p>"
PICTURE = '<img src="https://orchard.test/a.jpg"'
LINKS = "".join(f'<li><a href="/{n}">Another story, number {n}</a></li>' for n in range(5))
COOKIES = (
    "<p>We use cookies to personalise this website and to analyse its traffic, as our policy says."
    " You can accept all of them, or choose the kinds that you allow in the settings.</p>"
)


def content(inside, after=MORE):
    body = f"<article><h1>Pruning pear trees</h1>{PROSE}{inside}{after}</article>"
    html = article(page("<title>Pruning pear trees</title>", body)).content
    assert PARAGRAPHS[0] in html
    return re.sub(r"> <(?!rt)", "><", html)


@pytest.mark.parametrize(
    "html",
    [
        f'<section id="sharing-a-press"><h2>Sharing a press</h2><p>{TEXT}</p></section>',
        f'<div id="s-cookies-1"><h2>4. Cookies<a href="#x">¶</a></h2><p>{TEXT}</p></div>',
        f'<section id="comments"><h2>Comments</h2><p>{TEXT}</p></section>',
        f'<section id="newsletter-post"><h2>Post of the newsletter</h2><p>{TEXT}</section>',
        f'<dl><dt id="press.share">{TEXT}</dt><dd>That is the rule of the farm.</dd></dl>',
        f"<p>{TEXT[:4]}<button>{TEXT[4:11]}</button>{TEXT[11:]}</p>",
        f'<section class="social-history"><h2>Presses</h2><p>{TEXT}</p></section>',
        f'<div class="print:block md:[&_.nav]:hidden"><p>{TEXT}</p></div>',
        f'<div class="cookie-recipe"><h2>Biscuits</h2><p>{TEXT}</p></div>',
        f'<ul><li><input type="checkbox"><label>{TEXT}</label></ul>',
        f"<p>{TEXT[:4]}<tool-tip>{TEXT[4:11]}</tool-tip>{TEXT[11:]}</p>",
        f'<div class="css-1ad3f"><p>{TEXT}</p></div>',
        f'<p class="share-terms">{TEXT}</p>',
        f'<p>The rule is <span class="popup-term">{TEXT}</span> and it is old.</p>',
        f'<pre><span class="token comment"># {TEXT}</span></pre>',
        f'<div class="code-toolbar"><pre>{TEXT}</pre><button>Copy</button></div>',
        f'<div class="table-widget"><table><tr><th>Rule<tr><td>{TEXT}</table></div>',
        f'<aside class="admonition note"><p>{TEXT}</p></aside>',
        f'<div role="tabpanel" hidden><p>{TEXT}</p></div>',
        f"<blockquote><p>Wait.</p><footer>{TEXT}</footer></blockquote>",
        f"<h3><button>{TEXT}</button></h3><p>That has been the custom for a century.</p>",
        f'<ul><li><a href="https://elsewhere.example/1">{TEXT}</a></ul>',
        f'<p>As the old book of the parish says, <a href="/book">{TEXT}</a></p>',
    ],
)
@pytest.mark.parametrize("after", [MORE, ""], ids=["amid the text", "at its end"])
def test_the_author_s_text_is_kept_whatever_its_class_or_id(html, after):
    assert TEXT in content(html, after)


@pytest.mark.parametrize(
    "html",
    [
        f'<div class="advert-box"><p>{TEXT}</p></div>',
        f'<div class="promo-rules"><p>{TEXT}</p></div>',
        f'<div class="editorial-comment"><p>{TEXT}</p></div>',
        f'<div class="widget-span"><p>{TEXT}</p><img src="/a.jpg"></div>',
        f'<ul class="share-prices"><li>{TEXT[:-1]}</ul>',
        f'<ul class="menu"><li>{TEXT[:-1]}</ul>',
        f'<h2 class="social">{TEXT[:-1]}</h2>',
    ],
)
def test_a_suspect_block_between_paragraphs_is_kept_if_it_reads_like_them(html):
    assert TEXT[:-1] in content(html)


@pytest.mark.parametrize(
    "html",
    [
        '<div class="share-bar">Unwanted: tell a friend</div>',
        '<div class="promo"><p>Unwanted news comes to your inbox on every Friday.</p></div>',
        f'<div class="signup"><p>Unwanted. {TEXT}</p><input type="email"></div>',
        f'<div id="newsletter"><h3>Newsletter</h3><p>Unwanted. {TEXT}</p><input></div>',
        f'<div id="related-posts"><h3>Unwanted posts</h3><ul>{LINKS}</ul></div>',
        f'<div class="comment"><b class="author">Al</b><p>Unwanted. {TEXT}</p></div>',
        '<div class="ad"><a href="https://ads.test/"><img src="/Unwanted.jpg"></a></div>',
        '<div class="advert-box"><p>Unwanted saws are at half price in our shop.</p></div>',
        f'<div class="advert-box"><p>Unwanted. {TEXT} <a href="/saws">Saws</a>.</p></div>',
        '<div class="newsletter"><p>Unwanted stories, delivered every Friday.</p></div>',
        '<div class="ad-slot"><p>Unwanted: the story continues below.</p></div>',
        "<p>A line of the text that goes on. <button>Unwanted</button></p>",
        '<div><a href="/b"><figure><img src="/b.jpg"><figcaption>Unwanted</figure></a></div>',
        f"<aside><p>Unwanted. {TEXT}</p></aside>",
        '<p>A line of the text that goes on.<span class="sr-only">Unwanted</span></p>',
        f"<div>{COOKIES}<p>Unwanted</p><button>OK</button></div>",
        '<figure><iframe src="/v"></iframe><figcaption>Unwanted video</figcaption></figure>',
    ],
)
def test_boilerplate_between_paragraphs_is_left_out(html):
    assert "Unwanted" not in content(html)


@pytest.mark.parametrize(
    "html",
    [
        f'<div class="author-box"><p>Unwanted. {TEXT}</p></div>',
        f'<div id="comments"><h2>Comments</h2><p>Unwanted. {TEXT}</p></div>',
        '<p>Unwanted, but do <a href="/n">subscribe</a> for more notes like this one.</p>',
    ],
)
def test_boilerplate_after_the_text_is_left_out(html):
    assert "Unwanted" not in content(html, after="")


@pytest.mark.parametrize(
    ("html", "written"),
    [
        (
            "<table class=x><caption>Yield</caption><tr><th colspan=2>Age<tr><td><td>4</table>",
            '<table><caption>Yield</caption><tbody><tr><th colspan="2">Age</th></tr>'
            "<tr><td></td><td>4</td></tr></tbody></table>",
        ),
        (
            '<table><tr><th>Kind<tr><td class="date"><a href="/b">Beurré Hardy pears</a></table>',
            '<td><a href="https://orchard.test/b">Beurré Hardy pears</a></td>',
        ),
        ('<table><tr><th colspan="1e9" rowspan="x">A<td>B</table>', "<th>A</th>"),
        (f"<table role=presentation><tr><td>{TEXT}<td>B</table>", f"<p>{TEXT} B </p>"),
        (
            '<figure><img src="/a.jpg" alt="A &quot;saw&quot;"><figcaption>Sharp</figure>',
            f'<figure>{PICTURE} alt="A &quot;saw&quot;"><figcaption>Sharp</figcaption></figure>',
        ),
        (
            '<div class="wp-caption"><img src="/a.jpg"><p class="wp-caption-text">Sharp</p></div>',
            f"<figure>{PICTURE}><figcaption>Sharp</figcaption></figure>",
        ),
        (
            '<div class="captioned"><figure><a href="/a.jpg"><img src="/a.jpg"></a>'
            '<figcaption><a href="/ada">Ada Lind</a></figcaption></figure></div>',
            f'{PICTURE}></a><figcaption><a href="https://orchard.test/ada">Ada Lind</a>',
        ),
        (
            '<div class="photo"><img src="/a.jpg"><p>Sharp</p></div>',
            f"<figure>{PICTURE}><figcaption>Sharp</figcaption></figure>",
        ),
        ('<figure><img src="/a.svg"></figure>', "a.svg"),
        ('<picture><source data-srcset="/s.jpg 1x, /a.jpg 2x"><img></picture>', PICTURE),
        ('<p><img src="data:,"><noscript><img src="/a.jpg"></noscript></p>', PICTURE),
        ('<ol start=4 type=a><li>Cut<li value="9">Rest</ol>', '<ol start="4" type="a"><li>Cut'),
        ('<h2><a href="#s">Saws</a><a href="#s">¶</a></h2>', "<h2>Saws</h2>"),
        ("<dl><dt>Spur<dd>A short shoot</dl>", "<dl><dt>Spur</dt><dd>A short shoot</dd></dl>"),
        ("<p><ruby>梨<rt>なし</rt></ruby>です。</p>", "<ruby>梨<rt>なし</rt></ruby>です。"),
    ],
)
def test_structure_survives(html, written):
    assert written in content(html)


@pytest.mark.parametrize(
    "html",
    [
        '<pre><code class="hljs language-c">a &lt; b;\n  c;</code></pre>',
        '<div class="highlight-c"><div><pre><span>a</span> &lt; b;\n  c;\n</pre></div></div>',
        '<pre data-language="C"><div>a &lt; b;</div><div>  c;</div></pre>',
        '<pre class="brush: c"><span class="lineno">1</span>a &lt; b;<br>  c;</pre>',
        '<div class="cm-content" data-language="c"><div><span class="cm-comment">a &lt; b;</span>'
        "</div><div>  c;</div></div>",
        '<table data-lang="c">\n<tr>\n<td data-line-number="1"></td>\n<td>a &lt; b;</td>\n'
        '<tr><td data-line-number="2"></td><td>  c;</td></table>',
        '<div><code class="lang-c" style="white-space: pre-wrap">a &lt; b;\n  c;</code></div>',
        '<table class="lang-c"><tr><td class="gutter"><pre>1\n2</pre>'
        '<td><pre class="lang-c">a &lt; b;\n  c;</pre></table>',
    ],
)
def test_code_has_its_lines_and_its_language_and_nothing_else(html):
    assert '</p><pre><code class="language-c">a &lt; b;\n  c;</code></pre><p>' in content(html)


MATHML = (
    "<math><semantics><msup><mi>x</mi><mn>2</mn></msup>"
    '<annotation encoding="application/x-tex">x^2</annotation></semantics></math>'
)
WRITTEN = '<math alttext="x^2"><msup><mi>x</mi><mn>2</mn></msup></math>'
TEX = '<math alttext="x^2"><mtext>x^2</mtext></math>'


@pytest.mark.parametrize(
    ("html", "written"),
    [
        (MATHML, WRITTEN),
        (
            f'<span class="katex"><span class="katex-mathml">{MATHML}</span>'
            '<span class="katex-html" aria-hidden="true">x2</span></span>',
            WRITTEN,
        ),
        (
            '<span class="mwe-math-element"><span class="mwe-math-mathml" style="display: none">'
            f'{MATHML}</span><img src="/x.png" aria-hidden="true"></span>',
            WRITTEN,
        ),
        (
            '<mjx-container><mjx-math aria-hidden="true">x2</mjx-math>'
            f"<mjx-assistive-mml>{MATHML}</mjx-assistive-mml></mjx-container>",
            WRITTEN,
        ),
        ('<span class="MathJax_Preview">x2</span><script type="math/tex">x^2</script>', TEX),
        (
            '<span class="MathJax_Preview">x2</span><span class="MathJax">'
            '<nobr aria-hidden="true">x2</nobr><span><math><msup><mi>x</mi><mn>2</mn></msup></math>'
            '</span></span><script type="math/tex">x^2</script>',
            WRITTEN,
        ),
        ('<img class="latex" src="/x.png" alt="x^2" width="20">', TEX),
    ],
)
def test_a_formula_appears_once_and_within_its_sentence(html, written):
    assert f"<p>The area is {written} in all.</p>" in content(f"<p>The area is {html} in all.</p>")


def test_the_markup_that_survives_cannot_carry_a_script():
    html = content(
        """<table onclick=alert(1)><tr><th colspan='2" onclick="alert(1)'>A<td>B</table>
        <pre class='language-c"onclick=alert(1)'>a</pre><ol start="1 onclick=alert(1)"><li>a</ol>
        <p>So <math href="javascript:alert(1)"><mtext><table><mglyph><style><img onerror=alert(1)>
        </style></table></mtext><maction actiontype="alert">x</maction></math> it is.</p>"""
    )

    assert "alert" not in html


@pytest.mark.parametrize(
    "html",
    [
        f"<figure><button>{PICTURE}></button></figure>",
        f"<p>{PICTURE}><br><em>Photo: Ann Bell</em></p>",
        f'<div class="image-share"><button class="zoom">{PICTURE}></button>'
        '<span class="credit">Photo: Ann Bell</span></div>',
        f'<div><figure><a href="https://photos.test/1">{PICTURE}></a><figcaption>'
        '<a href="https://photos.test/ann">By Ann Bell</a></figcaption></figure></div>',
    ],
)
def test_a_picture_is_kept_in_a_button_or_a_link_to_its_source(html):
    assert PICTURE in content(html)


def test_the_language_of_code_may_be_named_around_its_table_of_line_numbers():
    cells = '<td class="gutter"><pre>1</pre><td><pre>cut();</pre>'

    html = content(f'<figure class="highlight c"><table><tr>{cells}</table></figure>')

    assert '<figure><pre><code class="language-c">cut();</code></pre></figure>' in html


def test_a_short_sentence_in_a_suspect_section_is_kept():
    assert "Prune it" in content('<div class="sidebar-note"><p>Prune it in March.</p></div>')


def test_a_table_that_is_made_of_aria_roles_is_a_table():
    row = '<div role="row"><span role="rowheader">Bosc</span><span role="cell">12</span></div>'

    html = content(f'<div role="table"><div role="rowgroup">{row}</div></div>')

    assert "<table><tbody><tr><th>Bosc</th><td>12</td></tr></tbody></table>" in html


@pytest.mark.parametrize("count", [12, 2000])
@pytest.mark.parametrize("block", ["<div>{}", '<div class="entry"><p>{}</p>'])
def test_an_article_that_is_nothing_but_unclosed_blocks_is_whole(block, count):
    body = "".join(
        block.format(f"Row {n} of the orchard was pruned on a dry day.") for n in range(count)
    )

    assert article(page(body=f"<h1>Log</h1>{body}")).content.count("Row ") == count


def test_a_short_article_is_found_beside_a_longer_notice():
    body = f"<div>{COOKIES * 3}<button>OK</button></div><div><h1>Pears</h1>{PROSE}</div>"

    html = article(page("<title>Pears</title>", body)).content

    assert PARAGRAPHS[0] in html
    assert "cookies" not in html


def test_ruby_readings_are_not_part_of_the_lead():
    sentence = "は冬のあいだに枝を切ります。" * 12
    found = article(page(body=f"<p><ruby>梨<rp>(</rp><rt>なし</rt><rp>)</rp></ruby>{sentence}</p>"))

    assert found.lead == f"<p>梨{sentence}</p>"


def test_a_description_from_the_lead_has_no_footnote_marks():
    lead = f'<p>{TEXT}<sup><a href="#n1">1</a></sup> It is so.[2]</p>'

    assert article(page(body=lead + PROSE)).description == f"{TEXT} It is so."


def test_text_that_a_page_builder_splits_among_widgets_is_whole():
    widgets = "".join(f'<div class="widget-span"><p>{text}</p></div>' for text in PARAGRAPHS)
    html = article(page(body=f"<h1>Pears</h1><div>{widgets}</div>")).content

    assert all(text in html for text in PARAGRAPHS)


def test_a_block_that_is_repeated_for_each_screen_size_appears_once():
    copies = "".join(f'<div class="size-{n}">{PROSE}</div>' for n in range(3))

    assert article(page(body=f"<h1>Pears</h1><main>{copies}</main>")).content.count("sap") == 1


def test_a_page_that_is_mostly_one_table_is_an_article():
    rows = "".join(f"<tr><td>Variety {n}<td>October<td>{n} kg" for n in range(40))
    body = f"<h1>Yields</h1><div><table><tr><th>Pear<th>Ripe<th>Yield{rows}</table></div>"

    assert article(page(body=body)).content.count("<tr>") == 41


@pytest.mark.parametrize("opening", ["<div>", "<font size=2>", "<span>", "<blockquote>"])
def test_text_under_thousands_of_unclosed_tags_keeps_its_lines_and_gains_no_script(opening):
    lines = "".join(f"{opening}Line {n} of the log, in ordinary words.<br>" for n in range(2000))
    html = content(f"{lines}<script>track()</script>")

    assert len(re.findall(r">Line \d+ of the log", html)) == 2000
    assert MORE in html
    assert "track" not in html


@pytest.mark.parametrize(
    "notice",
    [
        f'<div class="x1">{COOKIES * 3}</div>',
        f'<div id="cookie-banner">{COOKIES * 3}</div>',
        "<div><p>Wir verwenden Cookies, um diese Webseite für Sie besser machen zu können.</div>",
        '<div class="cookie-bar"><p>'
        + "Ez a webhely sütiket használ a működéshez. " * 9
        + "</div>",
        '<div role="dialog"><p>' + "Ez a webhely sütiket használ a működéshez. " * 9 + "</div>",
        "<div><p>You must be logged in to see this page, and it takes a minute to join us.</div>",
    ],
)
def test_a_notice_is_never_the_content(notice):
    head = "<title>Pears</title>" + tags(og_type="article")

    assert article(page(head, notice)).content is None
    assert article(page(head, f"<div>{MORE}</div>{notice}")).content == f"<div>{MORE}</div>"


@pytest.mark.parametrize(
    ("title", "text"),
    [("Our cookie policy", COOKIES), ("Baking", "<p>Bake the cookies until they are brown.</p>")],
)
def test_a_page_about_cookies_is_no_notice(title, text):
    body = f'<h1>{title}</h1><div class="cookie-text">{text * 20}</div>'

    assert text in article(page(f"<title>{title}</title>", body)).content
