"""Pages that draw themselves, through a farm with a real Chromium."""

import io
import json
from urllib.parse import urlsplit

import pytest
from PIL import Image

from tests.workers.browser.support import DESCRIPTION, shell
from unfurld.ops.bench.browser_apps import IMAGES, TITLES

slow = pytest.mark.slow
CHALLENGE = """<title>Just a moment...</title><p>Checking your browser before accessing the site.
<script>fetch("/solved")</script><script src="/cdn-cgi/challenge-platform/h/b/x.js"></script>"""


@pytest.mark.parametrize("app", ["react", pytest.param("vue", marks=slow)])
def test_each_hash_route_of_an_app_gets_its_own_card(browser_farm, apps, app):
    url = f"{apps.base}/{app}"

    for name, title in TITLES.items():
        card = browser_farm.oembed(f"{url}#/{name}")
        assert (card["title"], card["url"]) == (title, f"{url}#/{name}")
        assert (card["thumbnail_url"], card["thumbnail_width"]) == (apps.base + IMAGES[0], 1200)

    fetched = {path for path, _ in apps.requests}
    assert fetched.isdisjoint([*IMAGES[1:], "/app/style.css", "/app/body.woff2"])
    before = len(apps.requests)
    assert browser_farm.oembed(f"{url}#/owls")["title"] == TITLES["owls"]
    forbidden = browser_farm.oembed(f"{url}#/owls", render="false")
    assert (forbidden["error_code"], "render=false" in forbidden["error_message"]) == (401, True)
    assert len(apps.requests) == before


@slow
def test_an_article_is_read_from_the_drawn_page(browser_farm, apps):
    article = browser_farm.extract(f"{apps.base}/vue")

    assert article["title"] == TITLES["tides"]
    assert "a sentence of part 11" in article["content"]


def test_an_ordinary_page_goes_to_the_browser_only_on_request(browser_farm, site):
    url = site.page(f"<title>Served</title><p>{DESCRIPTION}<script>document.title='Drawn'</script>")

    assert (browser_farm.oembed(url)["title"], site.hits(url)) == ("Served", 1)
    assert browser_farm.oembed(url, render="true")["title"] == "Drawn"
    assert browser_farm.oembed(url)["title"] == "Served"
    assert browser_farm.get("/1/oembed", url=url, render="maybe").status == 400


@slow
@pytest.mark.parametrize(
    "script",
    [
        "await sleep(1200); draw('Late')",
        "draw('Early'); await sleep(400); draw('Late')",
        "draw('Early'); await fetch('/slow'); draw('Late')",
        "setInterval(() => (root.dataset.now = Date.now()), 10); draw('Late')",
        "document.body.appendChild(form = document.createElement('form')).method = 'post'; "
        "await sleep(50); draw('Late'); form.submit()",
        "alert('Hello'); draw('Late')",
        "let ticks = 0; setInterval(() => ++ticks == 8 && draw('Late'), 200)",
        "root.id = 'watch'; await sleep(100); watch.id = 'root'; draw('Late')",
        "history.replaceState(null, '', '/elsewhere'); draw('Late')",
    ],
)
def test_the_card_is_read_when_the_page_has_settled(browser_farm, site, script):
    site.route(lambda exchange: site.closing.wait(0.7) or exchange.reply("{}"), "/slow")

    assert browser_farm.oembed(site.page(shell(script)))["title"] == "Late"


COMPONENTS = """<!doctype html><title>Vite App</title><tide-app></tide-app><script type="module">
document.querySelector("tide-app").innerHTML =
  '<span slot="heading">Tides &amp; &lt;moons&gt;</span><p slot="nowhere">This is never shown.</p>';
const define = (name, html) => customElements.define(name, class extends HTMLElement {
  connectedCallback() { this.attachShadow({mode: "open"}).innerHTML = html }
});
define("tide-app", `<article><h1><slot name="heading">Fallback</slot></h1>
  <tide-text></tide-text></article>`);
setTimeout(() => define("tide-text", "<p>Loading...</p>"), 100);
setTimeout(() => {
  const text = document.querySelector("tide-app").shadowRoot.querySelector("tide-text");
  text.shadowRoot.innerHTML = "<p>The moon pulls the sea, and so the tide comes in.</p>".repeat(9);
}, 300);
</script>"""


@slow
def test_web_components_are_read_as_a_reader_sees_them(browser_farm, site):
    article = browser_farm.extract(site.page(COMPONENTS))

    assert article["title"] == "Tides & <moons>"
    assert "The moon pulls the sea" in article["content"]
    assert "never shown" not in article["content"]


@slow
@pytest.mark.parametrize(
    ("encoding", "content_type", "head"),
    [
        ("utf-8", "text/html", ""),
        ("utf-8", "application/octet-stream", ""),
        ("cp1251", 'text/html; Charset="windows-1251"', ""),
        ("shift_jis", "text/html", '<meta charset="shift_jis">'),
        ("utf-16", "text/html", ""),
    ],
)
def test_a_page_is_decoded_as_the_plain_fetch_would(
    browser_farm, site, encoding, content_type, head
):
    url = site.file(shell("draw('Привет')", head=head).encode(encoding), content_type)

    assert browser_farm.oembed(url)["title"] == "Привет"


@slow
def test_a_page_may_post_to_an_api_on_another_origin(browser_farm, site, start_site):
    api = start_site()
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"}

    def echo(exchange):
        body = exchange.rfile.read(int(exchange.headers.get("Content-Length", 0)))
        exchange.reply(body, headers=cors)

    methods = dict.fromkeys(("do_POST", "do_OPTIONS"), echo)
    api.RequestHandlerClass = type("Echo", (api.RequestHandlerClass,), methods)
    options = {"method": "POST", "body": "Posté", "headers": {"Content-Type": "application/json"}}
    script = f"draw(await (await fetch('{api.base}', {json.dumps(options)})).text())"

    assert browser_farm.oembed(site.page(shell(script)))["title"] == "Posté"


@slow
def test_the_language_reaches_both_the_server_and_the_script(browser_farm, site):
    url = site.page(shell("draw('In ' + navigator.language)"))

    assert browser_farm.oembed(url, lang="pt-BR")["title"] == "In pt-BR"
    assert {headers["Accept-Language"] for headers in site.asked(url)} == {"pt-BR"}


@slow
def test_navigation_by_script_makes_no_alias(browser_farm, site):
    target = site.page(shell("draw(location.hash || 'No fragment')"))
    url = site.page(shell(f"await sleep(50); location.assign(['{target}', 'chosen'].join('#'))"))

    card = browser_farm.oembed(url)

    assert (card["title"], card["url"]) == ("#chosen", f"{target}#chosen")
    assert browser_farm.oembed(target)["title"] == "No fragment"


@slow
def test_a_challenge_is_an_error_and_its_script_never_runs(browser_farm, site):
    challenge = site.page(CHALLENGE)
    leads_there = site.page(shell(f"await sleep(50); location.assign('{challenge}' + '')"))
    tags = '<meta property="og:title" content="Tides"><meta property="og:image" content="/a.png">'
    with_real_tags = site.page(
        f'{tags}<meta property="og:description" content="{DESCRIPTION}">{CHALLENGE}'
    )

    replies = [
        browser_farm.get("/1/oembed", url=with_real_tags, render="true"),
        browser_farm.get("/1/oembed", url=challenge, render="true"),
        browser_farm.get("/1/screenshot", url=challenge),
        browser_farm.get("/1/oembed", url=leads_there),
    ]

    assert [reply.status for reply in replies] == [401] * 4
    assert all("bot challenge" in reply.json["error_message"] for reply in replies)
    assert not site.hits(f"{site.base}/solved")


@slow
@pytest.mark.parametrize("script", ["", "await sleep(20); location.assign('about:blank' + '')"])
def test_a_page_that_stays_empty_says_so(browser_farm, site, script):
    reply = browser_farm.get("/1/oembed", url=site.page(shell(script)))

    assert reply.status == 401
    assert "stayed empty" in reply.json["error_message"]


@slow
def test_force_renders_again(browser_farm, site):
    url = site.page(shell("draw('First')"), "/forced")
    assert browser_farm.oembed(url)["title"] == "First"
    site.page(shell("draw('Second')"), "/forced")

    assert browser_farm.oembed(url)["title"] == "First"
    assert browser_farm.oembed(url, force="true")["title"] == "Second"
    assert browser_farm.oembed(url)["title"] == "Second"


@slow
def test_a_purge_reaches_the_shell_that_a_url_redirects_to(browser_farm, site):
    url = site.page(shell("draw('First')"), "/purged")
    link = site.redirect(url)
    assert [browser_farm.oembed(each)["title"] for each in (link, url)] == ["First"] * 2
    site.page(shell("draw('Second')"), "/purged")

    browser_farm.command("purge", link)

    assert [browser_farm.oembed(each)["title"] for each in (url, link)] == ["Second"] * 2


@slow
@pytest.mark.parametrize(("status", "is_brief"), [(503, True), (404, False)])
def test_what_is_drawn_after_a_server_error_is_kept_briefly(browser_farm, site, status, is_brief):
    url = site.page(shell(f"await fetch('{site.page(status=status)}'); draw('We hit a snag')"))

    assert (browser_farm.extract(url)["cache_age"] <= 300) == is_brief


def colored_page(site):
    """It is 2000 pixels tall, has the fragment's colour, and has a teal image at the bottom."""
    style = site.file(
        "body { margin: 0 } #root { height: 1580px } img { display: block }", "text/css"
    )
    script = "root.style.background = location.hash.slice(1) || 'red'"
    page = shell(script, head=f'<link rel="stylesheet" href="{style}">')
    return site.page(page + f'<img loading="lazy" src="{site.image(form="PNG")}">')


def picture_of(reply):
    assert reply.status == 200, reply.body
    return Image.open(io.BytesIO(reply.body))


def test_a_signed_screenshot_url_shows_the_page_at_its_fragment(browser_farm, site):
    signed = urlsplit(
        browser_farm.oembed(f"{colored_page(site)}#blue", screenshot="true")["screenshot_url"]
    )

    picture = picture_of(browser_farm.get(f"{signed.path}?{signed.query}"))

    assert (picture.format, picture.size) == ("PNG", (1280, 720))
    assert picture.getpixel((9, 9))[:3] == (0, 0, 255)
    assert browser_farm.get(f"{signed.path}?{signed.query}&width=9").status in (401, 403)


@slow
@pytest.mark.parametrize(
    ("path", "arguments", "form", "size"),
    [
        ("", {"width": 400, "height": 300}, "PNG", (400, 300)),
        ("", {"width": 400, "format": "jpeg"}, "JPEG", (400, 720)),
        ("/resize", {"width": 320, "format": "webp"}, "WEBP", (320, 180)),
        ("/resize", {"width": 100, "viewport_width": 360, "format": "png"}, "PNG", (100, 200)),
        ("/crop", {"width": 50, "height": 60, "format": "png"}, "PNG", (50, 60)),
    ],
)
def test_a_screenshot_is_sized_and_transformed(browser_farm, site, path, arguments, form, size):
    picture = picture_of(
        browser_farm.get(f"/1/screenshot{path}", url=colored_page(site), **arguments)
    )

    assert (picture.format, picture.size) == (form, size)


@slow
def test_every_transform_of_a_screenshot_shares_one_rendering(browser_farm, site):
    url = colored_page(site)

    def take(path, **arguments):
        return picture_of(browser_farm.get(f"/1/screenshot{path}", url=url, **arguments)).width

    assert (take(""), take("/resize", width=320), take("", format="jpeg")) == (1280, 320, 1280)
    assert site.hits(url) == 1
    assert (take("", width=400), site.hits(url)) == (400, 2)
    assert (take("/resize", width=64, force="true"), site.hits(url)) == (64, 3)
    browser_farm.command("purge", url)
    assert (take("/resize", width=32), site.hits(url)) == (32, 4)


@slow
def test_a_full_page_screenshot_has_every_image_and_is_cached_by_fragment(browser_farm, site):
    url = colored_page(site)

    def take(fragment):
        return picture_of(browser_farm.get("/1/screenshot", url=url + fragment, full_page="true"))

    red, blue = take(""), take("#blue")

    assert red.size == (1280, 2000)
    assert [red.getpixel((9, y))[:3] for y in (9, 1990)] == [(255, 0, 0), (0, 128, 128)]
    assert blue.getpixel((9, 9))[:3] == (0, 0, 255)
    assert (take("") == red, site.hits(url)) == (True, 2)


@slow
def test_a_screenshot_that_cannot_be_taken_says_why(browser_farm, site):
    def status(url, **arguments):
        return browser_farm.get("/1/screenshot", url=url, **arguments).status

    assert status(f"{site.base}/missing") == 404
    assert status(site.file("%PDF-1.4", "application/pdf")) == 400
    assert status(site.base, width="99999") == 400
    assert status(f"{site.base}/missing", errorurl=site.image()) == 200
