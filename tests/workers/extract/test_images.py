import pytest

from tests.workers.extract.reading import PROSE, card, linked, page, tags, whole


def images(extraction):
    return [
        (image.url.removeprefix("https://orchard.test"), image.width, image.height)
        for image in extraction.candidates
    ]


@pytest.mark.parametrize(
    ("head", "url"),
    [
        (tags(og_image="../a.jpg"), "https://orchard.test/a.jpg"),
        (tags(og_image="//cdn.test/a.jpg"), "https://cdn.test/a.jpg"),
        (
            tags(og_image="a.jpg") + '<base target=_top><base href="/v2/">',
            "https://orchard.test/v2/a.jpg",
        ),
        (tags(og_image=" /é b.jpg\n"), "https://orchard.test/%C3%A9%20b.jpg"),
        (
            tags(og_image="/a%2Fb?z=1&amp;s=q%2B&copy=1"),
            "https://orchard.test/a%2Fb?z=1&s=q%2B&copy=1",
        ),
        (tags(og_image="/a?w=1&amp;amp;h=2"), "https://orchard.test/a?w=1&h=2"),
        (tags(og_image_secure__url="/a.jpg"), "https://orchard.test/a.jpg"),
        (tags(twitter_image_src="/a.jpg"), "https://orchard.test/a.jpg"),
        (
            linked('{"@type":"Article","image":[{"url":"/a?x=1&copy=2"}]}'),
            "https://orchard.test/a?x=1&copy=2",
        ),
        ('<link rel="image_src" href="/a.jpg">', "https://orchard.test/a.jpg"),
        ('<meta itemprop="image" content="/a.jpg">', "https://orchard.test/a.jpg"),
    ],
)
def test_a_declared_image_is_resolved_as_a_browser_would(head, url):
    assert [image.url for image in card(page(head)).candidates] == [url]


@pytest.mark.parametrize(
    "address",
    ["", "#", "javascript:void(0)", "data:image/gif;base64,R0", "file:///a.jpg", "undefined"],
)
def test_what_cannot_be_an_image_is_no_candidate(address):
    assert card(page(tags(og_image=address))).candidates == []


def test_a_size_belongs_to_the_image_before_it():
    head = (
        tags(og_image="/a.jpg")
        + tags(og_image="/b.jpg", og_image_width="800", og_image_height="420")
        + tags(og_image="/c.jpg", og_image_width="100%", og_image_height="420")
        + tags(twitter_image="/b.jpg")
    )
    expected = [("/a.jpg", None, None), ("/b.jpg", 800, 420), ("/c.jpg", None, None)]
    assert images(card(page(head))) == expected


def test_the_size_of_a_blank_image_is_not_given_to_its_neighbour():
    head = tags(og_image="/a.jpg") + tags(og_image="", og_image_width="9", og_image_height="9")
    assert images(card(page(head))) == [("/a.jpg", None, None)]


BODY = f"""
<header><img src="/logo.png"></header><nav><img src="/menu.jpg"></nav>
<article><h1>Pears</h1><img src="/count.gif" width=1 height=1><img class=avatar src="/ada.jpg">
<figure><img src="data:," data-src="/lead.jpg" width=600 height=400>
<figcaption>A <b>Comice</b> pear</figcaption></figure>{PROSE}
<img srcset="/s,1.jpg 300w, /l,1.jpg 900w"></article><aside><img src="/other.jpg"></aside>"""


def test_a_page_that_declares_no_image_offers_its_lead_image():
    assert images(card(page("", BODY))) == [("/lead.jpg", None, None), ("/l,1.jpg", None, None)]


def test_an_empty_caption_is_no_caption():
    body = BODY.replace("A <b>Comice</b> pear", "")
    assert {image.caption for image in whole(page("", body)).candidates} == {None}


def test_an_article_lists_declared_images_first_and_captions_the_rest():
    found = whole(page(tags(og_image="/a.jpg"), BODY)).candidates
    assert [(image.declared, image.caption) for image in found] == [
        (True, None),
        (False, "A Comice pear"),
        (False, None),
    ]


@pytest.mark.parametrize(
    "name", ["placeholder.png", "post-placeholder-1200x630.jpg?v=2", "blank.jpg", "No_Image.gif"]
)
def test_a_declared_placeholder_gives_way_to_the_lead_image(name):
    found = card(page(tags(og_title="Pears", og_description="Cut.", og_image=f"/i/{name}"), BODY))
    assert images(found)[0][0] == "/lead.jpg"
    assert [each.field for each in found.card.rejected] == ["thumbnail"]


@pytest.mark.parametrize("name", ["placeholder-text-in-forms.png", "point-blank.jpg", "logo.png"])
def test_a_declared_image_with_a_similar_name_stays(name):
    assert images(card(page(tags(og_image=f"/{name}")))) == [(f"/{name}", None, None)]


PICTURE = '<img src="/m/1.jpg" width=600 height=600>'


@pytest.mark.parametrize(
    ("body", "is_offered"),
    [
        (f'<div class="promotedlink"><a href="/c">{PICTURE}</a></div>', False),
        (f'<div id="ad-slot-2">{PICTURE}</div>', False),
        (f'<a rel="sponsored nofollow" href="https://shop.test/">{PICTURE}</a>', False),
        (f'<div><small>Advertisement</small><a href="/c">{PICTURE}</a></div>', False),
        (f'<div class="lead-media head">{PICTURE}</div>', True),
        (f'<div class="node--promoted has-ads">{PICTURE}{PROSE}</div>', True),
        (f"<figure>{PICTURE}<figcaption>An advertisement from 1920</figcaption></figure>", True),
    ],
)
def test_an_advertisement_is_no_thumbnail(body, is_offered):
    assert (
        bool(card(page("", f"<main><h1>Pears</h1>{PROSE}{body}</main>")).candidates) == is_offered
    )


OPTIONS = '<div class="row"><span>An option</span><a href="/o">Choose</a></div>' * 120


@pytest.mark.parametrize(
    ("top", "urls"),
    [
        ('<img src="/sale.jpg"><img alt="Pruning saw, 30 cm" src="/saw.jpg">', ["/saw.jpg"]),
        ('<div class="product-gallery"><img src="/saw.jpg"></div>', ["/saw.jpg"]),
        ('<nav><img class="product-image" src="/rake.jpg"></nav><img src="/sale.jpg">', []),
    ],
)
def test_a_products_photo_is_found_far_above_its_headline(top, urls):
    body = f"{top}{OPTIONS}<h1><span>Pruning saw, 30 cm</span></h1>{OPTIONS}"
    assert [url for url, *_ in images(card(page("<title>Saw</title>", body)))] == urls
