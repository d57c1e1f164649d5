import pytest

from tests.workers.extract.reading import PROSE, URL, UTF_8, card, linked, page, tags
from unfurld.workers.extract.card import read_body_kind
from unfurld.workers.extract.data_types import Document

BUNDLE = '<script defer src="/static/js/main.3f2a.js"></script>'
ROOT = '<div id="root"></div>'
NOSCRIPT = "<noscript>You need to enable JavaScript to run this app.</noscript>"
MENU = f"<nav>{'<a href=/a>A section</a> ' * 300}</nav>"
BANNER = '<div class="cookie-banner"><p>We use cookies on this site.</p><button>OK</button></div>'
FULL = tags(og_title="Pears", og_description="How to prune them.", og_image="/pear.jpg")
REACT = '<title>React App</title><meta name=description content="Web site created using create-react-app">'  # noqa: E501

SHELLS = {
    "react": page(REACT + BUNDLE, NOSCRIPT + ROOT),
    "vite": page(
        "<title>Vite + Vue + TS</title><script type=module src=/a.js></script>", "<div id=app>"
    ),
    "angular": page("<title>Angular</title>", f"<app-root>Loading...</app-root>{BUNDLE}"),
    "svelte": page("<title>Svelte app</title>" + BUNDLE),
    "sveltekit": page("", '<div style="display: contents"><script>import("/a.js")</script></div>'),
    "next": page(
        tags(og_title="Create Next App") + "<title>Create Next App</title>" + BUNDLE,
        '<div id="__next"></div><script type="application/json">{"page":"/"}</script>',
    ),
    "loading in another language": page(BUNDLE, "<div id=app><p>Ladataan</p></div>"),
    "loading heading": page(BUNDLE, "<div id=app><h1>Cargando…</h1></div>"),
    "loading paragraph": page(BUNDLE, "<div id=app><p>Loading the app, please wait.</p></div>"),
    "splash screen": page(BUNDLE, "<div id=root><img src=/logo.png width=300><svg></svg></div>"),
    "template": page(BUNDLE, "<div id=app><h1>{{ post.title }}</h1><p>By {{ author }}</p></div>"),
    "menus": page(BUNDLE, f"{MENU}{ROOT}<footer>All rights reserved by the owners.</footer>"),
    "cookie banner": page(BUNDLE, ROOT + BANNER),
    "inline bundle": page("", f"{ROOT}<script>{'if(a<b)c();' * 2000}render(App)</script>"),
}
PAGES = {
    "no script": page("<title>Pears</title>", ROOT),
    "data only": page("<title>Pears</title>" + linked("{}"), ROOT),
    "analytics only": page('<title>Pears</title><script async src="//stats.test/a.js"></script>'),
    "rendered on the server": page(BUNDLE, f"<div id=root><h1>Pears</h1>{PROSE}</div>"),
    "short": page(BUNDLE, "<div id=root><h1>Pears</h1></div>"),
    "one sentence": page(BUNDLE, f"<p>Closed today.</p>{ROOT}"),
    "widget": page(BUNDLE, f"{MENU}<h1>Pears</h1>{PROSE}{ROOT}"),
    "photo": page(BUNDLE, "<div id=root><img src=/pear.jpg></div>"),
    "video": page(BUNDLE, "<video src=/pear.mp4></video>"),
    "search form": page(BUNDLE, "<form><input name=q></form>"),
    "posts in noscript": page(BUNDLE, f"{ROOT}<noscript>{PROSE * 5}</noscript>"),
    "challenge": page("<title>Just a moment...</title>" + BUNDLE, ROOT),
    "challenge with a description": page(
        tags(description="Fruit.") + BUNDLE, "<script>window._cf_chl_opt={}</script>"
    ),
}


@pytest.mark.parametrize("name", SHELLS)
def test_an_empty_shell_has_nothing_to_show(name):
    found = card(SHELLS[name])
    assert found.is_shell
    assert (found.card.title, found.card.description, found.candidates) == (None, None, [])
    assert found.card.rules == {}


@pytest.mark.parametrize("name", PAGES)
def test_other_pages_are_not_shells(name):
    assert not card(PAGES[name]).is_shell


def test_a_shell_keeps_a_title_of_its_own():
    found = card(page("<title>Harvest planner</title>" + BUNDLE, ROOT))
    assert (found.is_shell, found.card.title) == (True, "Harvest planner")


def test_a_whole_card_needs_no_browser_though_the_content_does():
    html = page(FULL + BUNDLE, ROOT)
    assert (card(html).is_shell, card(html).card.title) == (False, "Pears")
    assert read_body_kind(Document(URL, UTF_8, html.encode())).is_shell


def test_a_default_title_gives_way_to_the_heading_of_a_page_with_content():
    found = card(page(REACT + BUNDLE, f"<div id=root><h1>Pears</h1>{PROSE}</div>")).card
    assert found.title == "Pears"
    assert found.description.startswith("Pear trees")


@pytest.mark.parametrize("title", ["Angular", "Building a React App", "Document"])
def test_a_page_with_content_may_be_named_after_a_framework(title):
    assert card(page(f"<title>{title}</title>{BUNDLE}", PROSE)).card.title == title
