"""Each site's answers through a real farm. Every page and reply here is invented."""

from contextlib import closing
from html import unescape

import pytest

from tests.frontends.watch.support import Events
from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.watch.publishing.snapshots import filled
from unfurld.records import PROVIDER, Card, Record, Redirects

ID = "aB3_-aB3_-a"
WATCH, YOUTUBE = f"https://www.youtube.com/watch?v={ID}", "https://www.youtube.com/oembed"
STUB = '<title> - YouTube</title><meta name="description" content="Genieße Videos und Musik">'
TWEET, X = "https://x.com/ann/status/20", "https://publish.x.com/oembed"
POST, GRAPH = "https://www.instagram.com/p/AbCdE/", "https://graph.facebook.com/v25.0/"
LOOM = f"https://www.loom.com/share/{'a' * 32}"
SCRIPT = '<script src="https://widgets.test/w.js"></script>'
CHALLENGE = {"cf-mitigated": "challenge"}


def tags(title, description="", more=""):
    return (
        f'<title>{title}</title><meta property="og:title" content="{title}">'
        f'<meta property="og:description" content="{description}">{more}'
    )


def video(**fields):
    html = f'<iframe src="https://www.youtube.com/embed/{ID}?feature=oembed"></iframe>'
    return {"type": "video", "title": "Lambing", "html": html, "width": 640, "height": 480} | fields


def graph_error(code, subcode=None):
    return {"error": {"code": code, "error_subcode": subcode}}


@pytest.mark.parametrize(
    ("url", "page", "api", "status", "body", "expected"),
    [
        (WATCH, STUB, YOUTUBE, 404, "Not Found", 404),
        (WATCH, STUB, YOUTUBE, 403, "Forbidden", 401),
        (TWEET, "<title>X</title>", X, 403, {"error": "You are not authorized"}, 401),
        (TWEET, "<title>X</title>", X, 403, {"error": "Suspended"}, 404),
        (TWEET, "<title>X</title>", X, 503, "", 500),
        (POST, tags("A boat"), f"{GRAPH}instagram_oembed", 400, graph_error(24), 404),
        (POST, "<title>Instagram</title>", f"{GRAPH}instagram_oembed", 400, graph_error(100), 404),
        ("https://vimeo.com/7", tags("Vimeo"), "https://vimeo.com/api/oembed.json", 403, "", 401),
        ("https://vimeo.com/7", tags("Vimeo"), "https://vimeo.com/api/oembed.json", 401, "", 401),
        (LOOM, tags("Loom"), "https://www.loom.com/v1/oembed", 403, "", 401),
        (POST, "<title>Instagram</title>", f"{GRAPH}instagram_oembed", 400, graph_error(400), 401),
        (
            "https://news.ycombinator.com/item?id=7",
            "No such item.",
            "https://hacker-news.firebaseio.com/v0/item/7.json",
            503,
            "",
            404,
        ),
        (
            "https://www.openstreetmap.org/node/7",
            tags("OpenStreetMap"),
            "https://api.openstreetmap.org/api/0.6/node/7.json",
            410,
            "",
            404,
        ),
        (
            "https://bsky.app/profile/ann.test/post/3a",
            tags("Ann"),
            "https://public.api.bsky.app/xrpc/app.bsky.feed.getPostThread",
            200,
            {"thread": {"post": {"author": {"labels": [{"val": "!no-unauthenticated"}]}}}},
            401,
        ),
    ],
)
def test_gone_and_private_items_are_errors(web, sites_farm, url, page, api, status, body, expected):
    web.page(page, url)
    web.json(api, body, status)

    assert sites_farm.get("/1/oembed", url=url).status == expected


@pytest.mark.parametrize(
    ("url", "target", "status"),
    [
        (f"https://drive.google.com/file/d/{'a' * 20}/view", "https://accounts.google.com/x", 401),
        ("https://gitlab.com/a/b/-/issues/1", "https://gitlab.com/users/sign_in", 401),
        ("https://store.steampowered.com/app/7", "https://store.steampowered.com/", 404),
        ("https://i.imgur.com/AbCdEfG.jpg", "https://i.imgur.com/removed.png", 404),
        ("https://vm.tiktok.com/ZM1/", "https://www.tiktok.com/?_r=1", 404),
    ],
)
def test_a_redirect_can_show_that_an_item_cannot_be_had(web, sites_farm, url, target, status):
    web.redirect(web.page(tags("Welcome"), target), url)
    web.json("https://store.steampowered.com/api/appdetails", {"7": {"success": False}})

    assert (sites_farm.get("/1/oembed", url=url).status, web.hits(target)) == (status, 0)


def test_a_player_embeds_while_its_api_is_down_but_a_slogan_is_not_used(web, sites_farm):
    web.page(STUB, "https://www.youtube.com/watch")
    web.page("", YOUTUBE, status=500)

    answer = sites_farm.oembed(f"https://youtu.be/{ID}?t=90")

    assert f"/embed/{ID}?start=90" in answer["html"]
    assert (answer["provider_name"], answer.keys() & {"title", "description"}) == ("YouTube", set())


def test_a_video_that_may_not_be_embedded_is_a_link_with_its_thumbnail(web, sites_farm):
    web.page(STUB, WATCH)
    web.page("", YOUTUBE, status=401)

    answer = sites_farm.oembed(WATCH, videosrc="true")

    assert (answer["type"], answer["thumbnail_width"]) == ("link", 480)


def test_the_page_adds_what_the_provider_leaves_out(web, sites_farm):
    web.page(tags("Other", "Live from the shed."), WATCH)
    web.json(YOUTUBE, video())

    answer = sites_farm.oembed(WATCH)

    assert (answer["title"], answer["description"]) == ("Lambing", "Live from the shed.")
    assert answer["html"] == video()["html"]


def test_a_list_and_a_start_time_keep_the_providers_shape_and_duration(web, sites_farm):
    web.json(YOUTUBE, video(duration=212))

    media = sites_farm.extract(f"{WATCH}&list=PL1&t=1m10s")["media"]

    assert (media["width"], media["height"], media["duration"]) == (640, 480, 212)
    assert f"{ID}?list=PL1&start=70" in unescape(media["html"])


def test_a_short_link_reaches_its_site_through_a_wrapper_and_past_a_wall(web, sites_farm):
    web.json(YOUTUBE, video())
    web.redirect("https://consent.youtube.com/m", WATCH)
    wrapper = f"https://www.google.com/url?q=https://youtu.be/{ID}"

    answer = sites_farm.extract(web.redirect(wrapper, "https://short.test/a"))

    assert (answer["title"], answer["url"], answer["media"]["type"]) == ("Lambing", WATCH, "video")
    assert not web.sent_to("https://www.google.com") + web.sent_to("https://consent.")


def test_a_wrappers_target_passes_the_guard(sites_farm):
    answer = sites_farm.oembed("https://www.google.com/url?q=http://denied.test/")

    assert "deny_hosts" in answer["error_message"]


@pytest.mark.parametrize("has_original", [True, False])
def test_an_amp_cache_leads_to_the_original_or_else_to_the_amp_page(web, sites_farm, has_original):
    link = '<link rel="canonical" href="/story">'
    amp = web.page(tags("Light", more=link), "https://news.test/story/amp/?v=1")
    original = web.page(tags("Full"), "https://news.test/story", 200 if has_original else 404)

    answer = sites_farm.oembed("https://news-test.cdn.ampproject.org/c/s/news.test/story/amp/?v=1")

    expected = ("Full", original) if has_original else ("Light", amp)
    assert (answer["title"], answer["url"]) == expected


def test_an_image_is_asked_for_as_an_image_even_after_a_redirect(web, sites_farm):
    image = web.image(form="PNG", path="https://pictures.test/a.png")

    assert sites_farm.oembed(web.redirect(image, "https://short.test/b"))["type"] == "photo"
    assert "html" not in web.asked(image)[0]["Accept"]


def test_a_sites_link_to_a_file_is_that_file(web, sites_farm):
    image = web.image(path="https://upload.wikimedia.org/oar.jpg")
    url = web.redirect(image, "https://en.wikipedia.org/wiki/Special:FilePath/Oar.jpg")

    assert sites_farm.oembed(url)["url"] == image


def test_a_post_has_its_author_and_text_and_an_iframe_for_callers_without_scripts(web, sites_farm):
    web.page("<title>X</title>", TWEET)
    html = f"<blockquote><p>Tide &amp; <a>time</a></p>Ann</blockquote>{SCRIPT}"
    web.json(X, {"type": "rich", "author_name": "Ann", "html": html, "width": 550})

    answer = sites_farm.oembed(TWEET)
    padded = sites_farm.get("/1/oembed", url=TWEET, callback="f").body.decode()
    framed = sites_farm.oembed(TWEET, frame="true")["html"]
    path = unescape(framed.split('src="http://frames.test')[1].split('"')[0])
    frame = sites_farm.get(path, headers={"Host": "frames.test"}).body.decode()

    assert (answer["title"], answer["description"]) == ("Ann on X", "Tide & time")
    assert answer["html"] == html
    for text in padded, frame:
        assert "Tweet.html?id=20" in text and "w.js" not in text


@pytest.mark.parametrize("embed_host", ["toots.test", "evil.test"])
def test_a_content_warning_replaces_the_text_and_only_the_posts_host_is_framed(
    web, sites_farm, embed_host
):
    link = '<link rel="alternate" type="application/json+oembed" href="/api/oembed?url=x">'
    url = web.page(tags("Ann: The butler", "The butler did it", link), "https://toots.test/@ann/7")
    status = {"content": "The butler did it", "spoiler_text": "Plot", "account": {"username": "a"}}
    web.json("https://toots.test/api/v1/statuses/7", status)
    html = f'<blockquote data-embed-url="https://{embed_host}/@ann/7/embed"></blockquote>{SCRIPT}'
    web.json("https://toots.test/api/oembed", {"type": "rich", "html": html})

    reply = sites_farm.get("/1/extract", url=url)

    assert reply.json["description"] == "Content warning: Plot"
    assert sites_farm.get("/summaly", url=url).json["sensitive"] is True
    assert not any(text in reply.body for text in (b"butler", b"evil.test", b"w.js"))
    assert ("sandbox=" in reply.json["media"].get("html", "")) == (embed_host == "toots.test")


def test_a_page_that_only_has_a_url_like_mastodons_is_an_ordinary_page(web, sites_farm):
    url = web.page(tags("Order 7"), "https://shop.test/@ann/7")

    assert (sites_farm.oembed(url)["title"], len(web.requests)) == ("Order 7", 1)


def test_a_misskey_note_names_its_author(web, sites_farm):
    url = web.page(tags("Ann (@ann)", "Sewing a sail"), "https://notes.test/notes/a1b2c3d4e5")

    assert sites_farm.oembed(url)["author_name"] == "Ann"


@pytest.mark.parametrize(
    ("url", "api", "height"),
    [
        (f"https://open.spotify.com/album/{'a' * 22}", "https://open.spotify.com/oembed", 352),
        ("https://www.nytimes.com/2026/a.html", "https://www.nytimes.com/svc/oembed/json/", 352),
        # Our player shows the one song, so the height of the album's player does not apply.
        ("https://music.apple.com/us/album/a/1?i=2", "https://music.apple.com/api/oembed", 175),
    ],
)
def test_a_fixed_height_survives_maxwidth(web, sites_farm, url, api, height):
    html = '<iframe width="100%" height="352" src="https://player.test/a"></iframe>'
    reply = {"type": "rich", "html": html, "width": 456, "height": 352}
    web.json(api, reply)

    answer = sites_farm.oembed(url, maxwidth=300)

    assert (answer["width"], answer["height"]) == (300, height)


def test_each_caller_sees_the_lines_of_its_own_fragment_escaped(web, sites_farm):
    url = web.page("", "https://github.com/a/b/blob/main/c.html", 403, CHALLENGE)
    code = "one\n<script src=//a.test></script>\nthree\n"
    web.file(code, "text/plain", "https://raw.githubusercontent.com/a/b/main/c.html")

    second, third, whole = (sites_farm.oembed(url + end) for end in ("#L2", "#L3-L9", ""))

    assert "<script src=//a.test>" in unescape(second["html"]) and "<script" not in second["html"]
    assert "three" in third["html"] and "three" not in second["html"]
    assert (whole["type"], whole["title"]) == ("link", "c.html · a/b")


def test_a_map_shows_the_view_in_the_callers_fragment(web, sites_farm):
    url = web.page(tags("OpenStreetMap"), "https://www.openstreetmap.org/")

    assert (
        "bbox=19.56055,-0.27466,20.43945,0.27466" in sites_farm.oembed(f"{url}#map=10/0/20")["html"]
    )


def test_a_login_page_is_not_shown_as_code(web, sites_farm):
    login = web.page(tags("Sign in"), "https://gitlab.com/users/sign_in")
    web.redirect(login, "https://gitlab.com/a/b/-/raw/main/c.py")
    url = web.redirect(login, "https://gitlab.com/a/b/-/blob/main/c.py")

    assert sites_farm.get("/1/oembed", url=f"{url}#L1").status == 401


def test_a_short_link_that_meets_a_consent_form_still_gives_its_map(web, sites_farm):
    place = "https://www.google.com/maps/place/Quay/@50.1,-5.1,15z"
    form = f"https://consent.google.com/m?continue={place}"
    web.redirect(form, place)

    answer = sites_farm.oembed(web.redirect(form, "https://maps.app.goo.gl/a"))

    assert (answer["title"], answer["url"], answer["type"]) == ("Quay", place, "rich")


def test_a_short_link_may_lead_to_any_path_of_another_site(web, sites_farm):
    target = web.page(tags("The rowing challenge"), "https://news.test/challenge/")
    web.page(f'<noscript><meta http-equiv="refresh" content="0;URL={target}">', "https://t.co/a")

    assert sites_farm.oembed("https://t.co/a")["url"] == target


def test_a_short_links_notice_is_no_answer_if_its_target_is_not_on_the_web(web, sites_farm):
    refresh = '<noscript><meta http-equiv="refresh" content="0;URL=mailto:a@b.test"></noscript>'
    url = web.page(f"<title>mailto:a@b.test</title>{refresh}", "https://t.co/b")

    assert sites_farm.get("/1/oembed", url=url).status == 401


def test_a_subscriber_is_told_that_a_deleted_video_is_removed(web, sites_farm):
    web.page(STUB, WATCH)
    web.json(YOUTUBE, video())
    with closing(Events(sites_farm, [f"https://youtu.be/{ID}"], {})) as events:
        assert events.title == "Lambing"

        web.page("", YOUTUBE, status=404)
        sites_farm.extract(WATCH, force="true")

        name, event = events.next()
    assert (name, event["error"]["status"]) == ("removed", 404)


@pytest.mark.parametrize(
    ("title", "missing", "is_back"),
    [(None, [PROVIDER], False), ("Lambing", [PROVIDER], True), (None, [], True)],
)
def test_a_removed_item_is_not_back_merely_because_its_api_is_down(title, missing, is_back):
    record = Record(url=WATCH, kind="html", card=Card(title=title), missing=missing)
    new, removed = Resolved(record, Redirects(), "origin", 0, 0), Failure(Cause.NOT_FOUND, "Gone")

    assert filled(new, removed) is (new if is_back else removed)


@pytest.mark.parametrize(
    ("url", "page", "field", "expected"),
    [
        (
            "https://en.wikipedia.org/wiki/Oar",
            "<title>Oar</title><div class=mw-parser-output><table><td><p>This table has a note in "
            "it.</table><p>An <b>oar</b> is used to row a boat.<sup class=reference>[1]</sup>",
            "description",
            "An oar is used to row a boat.",
        ),
        (
            "https://www.amazon.de/dp/B000000001",
            "<title>Amazon.de</title><span id=productTitle> Oar </span>",
            "title",
            "Oar",
        ),
        (
            "https://www.imdb.com/title/tt1",
            tags("Oars", "1h | PG", '<meta name="description" content="Two people row.">'),
            "description",
            "Two people row.",
        ),
        (
            "https://github.com/a/b",
            tags("a/b", "Oars. Contribute to a/b development by creating an account on GitHub."),
            "description",
            "Oars.",
        ),
        ("https://www.twitch.tv/ann_lee", tags("Twitch", "Watch streams"), "title", "ann_lee"),
        (f"https://docs.google.com/document/d/{ID}", tags("Sign-in sheet"), "type", "rich"),
        (
            "https://t.me/oars",
            tags("Oars", "You can contact @oars right away."),
            "description",
            None,
        ),
    ],
)
def test_a_sites_page_is_read_by_its_own_rules(web, sites_farm, url, page, field, expected):
    assert sites_farm.oembed(web.page(page, url)).get(field) == expected


@pytest.mark.parametrize(
    ("url", "api", "body"),
    [
        (
            "https://github.com/a/b/pull/1/files",
            "https://api.github.com/repos/a/b/pulls/1",
            '{"title": "Oars", "body": "They row."}',
        ),
        (
            "https://github.com/a/b/commit/abcdef1",
            "https://api.github.com/repos/a/b/commits/abcdef1",
            '{"commit": {"message": "Oars\\n\\nThey row."}}',
        ),
        (
            "https://gitlab.com/a/b/c/-/issues/1",
            "https://gitlab.com/api/v4/projects/a%2Fb%2Fc/issues/1",
            '{"title": "Oars", "description": "They row."}',
        ),
        (
            "https://apps.apple.com/de/app/oars/id7",
            "https://itunes.apple.com/lookup?id=7&country=de",
            '{"results": [{"trackName": "Oars", "description": "They row."}]}',
        ),
        (
            "https://arxiv.org/abs/hep-th/9901001",
            "https://export.arxiv.org/api/query",
            '<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>Oars</title>'
            "<summary>They row.</summary></entry></feed>",
        ),
        (
            "https://pubmed.ncbi.nlm.nih.gov/7/",
            "https://eutils.ncbi.nlm.nih.gov/entrez/eutils/efetch.fcgi",
            "<PubmedArticleSet><PubmedArticle><ArticleTitle>Oars</ArticleTitle>"
            "<AbstractText>They <i>row</i>.</AbstractText></PubmedArticle></PubmedArticleSet>",
        ),
        (
            "https://medium.com/@ann/oars-0123456789ab",
            "https://medium.com/feed/@ann",
            "<rss><channel><item><guid>https://medium.com/p/0123456789ab</guid><title>Oars</title>"
            "<description><![CDATA[<p>They row.</p>]]></description></item></channel></rss>",
        ),
        (
            "https://t.me/harbour/7",
            "https://t.me/harbour/7?embed=1",
            "<div class=tgme_widget_message><a class=tgme_widget_message_owner_name>Oars</a>"
            "<div class=tgme_widget_message_text>They<br>row.</div></div>",
        ),
        (
            "https://www.openstreetmap.org/way/7",
            "https://api.openstreetmap.org/api/0.6/way/7.json",
            '{"elements": [{"type": "way", "tags": {"name": "Oars", "description": "They row."}}]}',
        ),
    ],
)
def test_a_blocked_page_does_not_spoil_a_good_api_reply(web, sites_farm, url, api, body):
    web.page("", url, 403, CHALLENGE)
    web.file(body, "text/plain", api)

    answer = sites_farm.oembed(url)

    assert (answer["title"], answer["description"]) == ("Oars", "They row.")
