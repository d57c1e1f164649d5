"""Interstitials in many languages, and the ordinary pages that resemble them."""

import pytest

from tests.workers.extract.reading import PROSE, linked, page, tags
from tests.workers.extract.visiting import BACK, MENU, NOINDEX, PAGE_TAGS, SITE_TAGS, titled, visit
from unfurld.workers.extract.data_types import Interstitial

YES_NO = "<form method=post><button>{}</button><button>{}</button></form>"
ADULT = "<h1>Are you over 18?</h1>" + YES_NO.format("Yes", "No")
FINNISH = "<h1>Ennen kuin jatkat</h1><p>Käytämme evästeitä palvelujen ylläpitoon.</p>"
FINNISH += YES_NO.format("Hylkää kaikki", "Hyväksy kaikki")
# None of the word lists has Welsh, so only structure can give these away.
WELSH = "<h1>Cyn i chi barhau</h1><p>Rydym yn defnyddio cwcis a data i gynnal gwasanaethau.</p>"
WELSH_FORM = WELSH + YES_NO.format("Gwrthod", "Derbyn")
BIRTH = "<form><select name=birth_day></select><input name=birth_year><button>Mynd</button></form>"
BANNER = "<div class=cc><p>We use cookies to count our visitors.</p><button>Accept</button></div>"
OVERLAY = f"<div class=age-gate>{ADULT}</div>"
CAPTCHA = "<div class=g-recaptcha data-sitekey=1></div>"
APP = "<div id=root></div><script src=/app.js></script>"
OLD_STORY = "<a href=/old>An older story about the orchard</a>"
TEASER = f"<div><h3>{OLD_STORY}</h3><p>{'It tells how the old trees were saved. ' * 3}</p></div>"
BROWSERS = "<a href=//a.test>Chrome</a> <a href=//b.test>Firefox</a>"

# Each row has a page, and the URL to which the site redirected in order to show it, if it did.
INTERSTITIALS = {
    Interstitial.CONSENT: {
        "on its own host": (titled("Cyn", WELSH_FORM), f"https://consent.fruit.test/?c={BACK}"),
        "under its own path": (titled("Cyn", WELSH_FORM), "/cookie_wall"),
        "named like its path": (titled("Your consent", WELSH_FORM), "/consent"),
        "with the site's tags": (titled("Cyn", WELSH_FORM, SITE_TAGS), "/gdpr?next=/notes/pears"),
        "by its words": (titled("Ennen kuin jatkat", FINNISH), None),
        "with tags of its own": (
            titled("Orchard", FINNISH, tags(og_title="Ennen kuin jatkat", og_description="Hei.")),
            None,
        ),
        "by its form": (titled("Cyn", WELSH_FORM.replace("<form", "<form action=/consent")), None),
        "by its topic and a choice": (
            titled(
                "Enne",
                "<h1>Enne</h1><p>Kasutame küpsiseid.</p>" + YES_NO.format("Keeldu", "Nõustu"),
            ),
            None,
        ),
        "as a dialog alone": (titled("Orchard", f"<div role=dialog>{FINNISH}</div>"), None),
        "in Japanese": (
            titled(
                "続行する前に", "<p>Cookie を使用します。</p>" + YES_NO.format("拒否", "同意する")
            ),
            None,
        ),
    },
    Interstitial.AGE_GATE: {
        "with a menu of years": (
            titled("Cidre", "<h1>Avez-vous l'âge légal ?</h1><select name=year></select>"),
            None,
        ),
        "by its words": (titled("Orchard", ADULT), None),
        "between large menus": (titled("Age verification", MENU + ADULT), None),
        "with a logo and small print": (
            titled("Cidre du Port", f"<img src=/logo.png>{OVERLAY}<p>Drink responsibly.</p>"),
            None,
        ),
        "in German, with links": (
            titled("Willkommen", "<h1>Bist du über 18?</h1><a href=/ja>Ja</a> <a href=/n>Nein</a>"),
            None,
        ),
        "in French": (
            titled("Cidre", "<p>Avez-vous plus de 18 ans ?</p>" + YES_NO.format("Oui", "Non")),
            None,
        ),
        "in Japanese": (
            titled(
                "確認", "<h1>あなたは18歳以上ですか？</h1><a href=/y>はい</a><a href=/n>いいえ</a>"
            ),
            None,
        ),
        "by its URL": (titled("Oed", WELSH, SITE_TAGS), "/agecheck/12"),
        "by its markup": (titled("Oed", f"<div id=age_gate>{WELSH_FORM}</div>"), None),
        "by a date of birth": (
            titled("Bier", "<h1>Dein Geburtsdatum</h1><input name=tag><input name=jahr>"),
            None,
        ),
        "by the name of its buttons": (
            titled(
                "Vín",
                "<h1>Ertu 20 ára?</h1>"
                + YES_NO.format("Já", "Nei").replace("<button", "<button name=adult"),
            ),
            None,
        ),
        "by its fields": (titled("Orchard", "<h1>Eich dyddiad geni</h1>" + BIRTH), None),
    },
    Interstitial.CHALLENGE: {
        "named like its path": (titled("Verify", "<p>Sila sahkan.</p>"), "/verify?token=1"),
        "by its URL": (titled("Gwirio", WELSH), "/mp/appmsgcaptcha?token=1"),
        "on its own host": (titled("Gwirio", WELSH), "https://verify.orchard.test/v2"),
        "by its widget": (titled("Gwirio", f"{WELSH}<form>{CAPTCHA}</form>"), None),
        "by its picture": (
            titled("Gwirio", f"{WELSH}<form><img src=/captcha.png><input name=code></form>"),
            None,
        ),
        "in Chinese": (titled("安全验证", "<p>请完成下方验证后继续操作</p>"), None),
        "in Chinese, untitled": (page("", "<p>请拖动下方滑块完成验证</p>"), None),
        "in Russian": (
            titled("Ой!", "<h1>Подтвердите, что вы не робот</h1><button>Далее</button>"),
            None,
        ),
        "in Korean, untitled": (
            page("", "<p>인증을 완료해 주세요.</p><button>계속</button>"),
            None,
        ),
        "by a cookie": (page("<script>document.cookie='a=1';location.reload()</script>"), None),
    },
    Interstitial.CONFIRMATION: {
        "by its query": (titled("Cyn", WELSH_FORM), f"/porth?u={BACK}"),
        "by a hidden field": (
            titled(
                "Cyn", WELSH + "<form><input type=hidden name=u value=/notes/pears><button>Iawn"
            ),
            "/porth",
        ),
        "by a choice after a redirect": (titled("Cyn", WELSH_FORM), "/porth?session=12"),
        "by its lack of a name": (page("", "<p>Gwiriwch.</p><a id=go>Iawn</a>"), "/porth?t=1"),
        "by a link": (titled("Cyn", f"{WELSH}<a href=/notes/pears?ok=1>Iawn</a>"), f"/p?u={BACK}"),
    },
    Interstitial.LOGIN: {
        "in any language": (
            titled(
                "Mewngofnodi", f"{WELSH}<form><input type=password><button>Iawn</button></form>"
            ),
            f"/cyfrif?u={BACK}",
        ),
    },
    Interstitial.BROWSER_NOTICE: {
        "in a heading": (page("", f"<h1>JavaScript is not available.</h1>{APP}"), None),
        "in a paragraph": (titled("Chirp", "<p>Please enable JavaScript to continue.</p>"), None),
        "in a title": (titled("Unsupported browser | Chirp", f"<p>Try {BROWSERS}</p>"), None),
        "in German": (titled("Chirp", "<h1>Ihr Browser wird nicht mehr unterstützt</h1>"), None),
        "in Japanese": (titled("Chirp", "<p>JavaScriptを有効にしてください。</p>"), None),
        "below an apology": (
            titled("Oops", "<h1>Oops</h1><p>You need to enable JavaScript.</p>"),
            None,
        ),
        "by its links": (titled("Chirp", f"<h1>Mae eich browser yn hen</h1>{BROWSERS}"), None),
        "by its mount point": (page("", f"<h1>Nid yw JavaScript ar gael</h1>{APP}"), None),
        "by its markup": (titled("Chirp", f"<div class=unsupported-browser>{WELSH}</div>"), None),
        "by its URL": (titled("Hen", WELSH, SITE_TAGS), "/outdated-browser"),
    },
    Interstitial.NOT_FOUND: {
        "by its title": (titled("Page not found | Orchard", "<p>Try a search.</p>"), None),
        "with the site's tags": (titled("404 Not Found", "", SITE_TAGS), None),
        "by its heading": (
            titled("Orchard", MENU + "<h1>Oops! That page can’t be found.</h1>"),
            None,
        ),
        "under the site's card": (
            titled("Orchard", "<h1>Page not found</h1>", SITE_TAGS + tags(og_site__name="Orchard")),
            None,
        ),
        "with suggestions": (
            titled("Error 404: page not found", f"<li><a href=/a>{'Pears ' * 9}</a>" * 30),
            None,
        ),
        "in German": (titled("Seite nicht gefunden – Orchard", "<p>Schade.</p>"), None),
        "in Spanish": (titled("Orchard", "<h1>¡Página no encontrada!</h1>"), None),
        "in Japanese": (titled("お探しのページは見つかりませんでした｜果樹園"), None),
        "in Chinese": (titled("果园", "<h2>抱歉，您访问的页面不存在</h2>"), None),
        "by a sentence": (titled("Orchard", "<p>Sorry, this page does not exist.</p>"), None),
        "by a code and a link": (titled("404", f"{WELSH}<a href=/>Hafan</a>"), None),
        "by a code and noindex": (
            titled("Orchard", "<h1>404</h1><p>Dim byd yma.</p>", NOINDEX),
            None,
        ),
        "by its markup": (f"<title>Wps</title>{NOINDEX}<body class=error404>{WELSH}", None),
        "by its URL": (titled("Wps", WELSH), "/404.html"),
        "by a code before its heading": (titled("404 - Cyn i chi barhau", WELSH), None),
        "with many teasers": (titled("Orchard", "<h1>Page not found</h1>" + TEASER * 8), None),
        "with a long list of links": (
            titled("Page not found", "<h1>Page not found</h1>" + f"<li>{OLD_STORY}" * 200),
            None,
        ),
        "with teasers": (titled("Page not found", PROSE * 2, NOINDEX), None),
        "by a tag": (page('<meta name="prerender-status-code" content="404">', APP), None),
    },
}
ORDINARY = {
    "an essay above teasers": (
        titled("Page not found", f"<h1>Page not found</h1>{PROSE}{TEASER * 60}"),
        None,
    ),
    "a contest": (
        titled("Summer challenge", "<p>Run.</p><button>Join</button>"),
        "/challenge?id=7",
    ),
    "a school's form": (
        titled("Parental consent", "<p>Sign it.</p><form><button>Print</button></form>"),
        "/trips/consent",
    ),
    "a note on browsers": (titled("Games", "<h1>Browser games need love</h1>"), None),
    "a banner below content": (titled("Pears", f"<h1>Pears</h1>{PROSE}{BANNER}"), None),
    "a banner above a short page": (titled("Hours", f"{BANNER}<p>Closed on Monday.</p>"), None),
    "a banner on a photo": (titled("Sunset", f"<img src=/sunset.jpg>{BANNER}"), None),
    "a banner on a shell": (titled("Planner", BANNER + APP), None),
    "a banner with a heading": (titled("Pears", f"<div>{FINNISH}</div><h1>Pears</h1>"), None),
    "a recipe": (
        titled("Cookies", "<h1>Cookies</h1><p>Bake them.</p><button>Print</button>"),
        None,
    ),
    "an article on consent": (titled("Consent", PROSE + "<button>Share</button>"), "/wiki/consent"),
    "an age overlay": (titled("Dry cider", f"{OVERLAY}<h1>Dry cider</h1>{PROSE}"), None),
    "an age overlay on a short page": (
        titled("Dry cider", f"{OVERLAY}<h1>Dry cider</h1><p>Crisp.</p>"),
        None,
    ),
    "an age notice": (
        titled("Dry cider", "<h1>Dry cider</h1><p>For adults over 18.</p><button>Buy</button>"),
        None,
    ),
    "a film rating": (
        titled("Night", "<h1>Night</h1><p>Rated 18+.</p><a href=/t>Tickets for 18 March</a>"),
        None,
    ),
    "a poll": (
        titled("Poll", "<h1>Are you coming on 18 May?</h1>" + YES_NO.format("Yes", "No")),
        None,
    ),
    "an age calculator": (titled("Age calculator", f"<h1>Calculate your age</h1>{BIRTH}"), None),
    "a sign-up form": (titled("Orchard", "<h1>Join</h1><input name=email>" + BIRTH), None),
    "a package checker": (titled("Parcels", "<form id=package-check><button>Go</button>"), None),
    "a contact form": (
        titled("Write", f"<h1>Write</h1><form><textarea name=text></textarea>{CAPTCHA}</form>"),
        None,
    ),
    "a CAPTCHA in the footer": (titled("Hours", f"<p>Closed.</p><footer>{CAPTCHA}</footer>"), None),
    "a CAPTCHA badge": (titled("Hours", "<p>Closed.</p><div class=grecaptcha-badge></div>"), None),
    "a page that moved": (titled("Pears", "<p>Ripe.</p>"), "/new/pears?from=/notes/pears"),
    "a post on CAPTCHAs": (
        titled("Why I hate them", "<p>They waste time.</p>"),
        "/why-captchas-fail",
    ),
    "a language switch": (
        titled(
            "Hours",
            "<button>DE</button><script>function de(){document.cookie='l=de';"
            "location.reload()}</script>",
        ),
        None,
    ),
    "a notice in noscript": (
        titled("Hours", "<noscript>Enable JavaScript.</noscript><p>Shut."),
        None,
    ),
    "a notice above content": (titled("Pears", f"<p>Your browser is outdated.</p>{PROSE}"), None),
    "a game": (titled("Snake", "<h1>Snake</h1><p>This game requires JavaScript.</p>"), None),
    "a meetup": (titled("JavaScript evening", "<h1>JavaScript evening</h1><p>Tuesday.</p>"), None),
    "a tutorial": (titled("Help", "<h1>How to enable JavaScript</h1><p>Open the menu.</p>"), None),
    "an extension": (
        titled("Pear", f"<h1>Pear, a browser extension</h1><p>Get it for {BROWSERS}.</p>"),
        None,
    ),
    "a no-js class": ("<title>Hours</title><body class=no-js><p>Closed on Monday.</p>", None),
    "an article on 404": (titled("What a 404 Not Found error means", "<p>It is gone.</p>"), None),
    "a reference page": (titled("404 Not Found - HTTP | Docs", PROSE * 2), None),
    "a declared article": (
        titled("Page not found", "<p>A poem.</p>", linked('{"@type": "BlogPosting"}')),
        None,
    ),
    "a bug report": (titled("Page not found · Issue 12", "<time>May</time><p>It fails.</p>"), None),
    "a song": (page(tags(og_title="Not Found", og_type="music.song"), "<p>Listen.</p>"), None),
    "a car": (titled("Peugeot 404", "<h1>Peugeot 404</h1><a href=/>Home</a>"), None),
    "an album": (titled("404", "<h1>404</h1><p>The second album by the Pears.</p>"), None),
    "a room": (
        titled("404 | Hotel", "<img src=/room.jpg><p>A quiet room.</p><a href=/>Home</a>"),
        None,
    ),
    "a news story": (titled("Missing hiker not found", "<p>The search goes on.</p>"), None),
    "a help text": (titled("Help", "<h1>Help</h1><p>If a page does not exist, tell us.</p>"), None),
    "item number 404": (titled("Pears", "<p>Ripe.</p>"), "/issues/404"),
    "an essay": (titled("404: Page Not Found", f"<h1>404: Page Not Found</h1>{PROSE}"), None),
    "a film": (
        page(tags(og_title="Not Found", og_description="A lost dog."), "<p>On Friday.</p>"),
        None,
    ),
    "a recipe with a banner": (
        titled("Cookies", f"<h1>Cookies</h1><p>Bake the cookies.</p>{BANNER}"),
        None,
    ),
    "a privacy policy": (
        titled("Privacy", "<p>We respect your privacy.</p><a href=/t>User agreement</a>"),
        None,
    ),
    "a newsletter": (
        titled("News", "<form><input type=email><p>See our privacy policy.</p><button>I agree"),
        None,
    ),
    "a button for cookie settings": (
        titled("Hours", "<h1>Hours</h1><p>Closed.</p><button id=gdpr>⚙</button>"),
        None,
    ),
    "an event for adults": (
        titled("Tasting", "<p>You must be 18 or older.</p><button>Confirm booking</button>"),
        None,
    ),
    "a weekly challenge": (
        titled("Walk", "<h1>Walk</h1><p>Walk to the pier.</p>"),
        "/challenge/12",
    ),
    "a hidden login form": (
        titled("Pears", '<form style="display: none"><input type=password></form>' + APP),
        None,
    ),
    "a banner with the only heading": (
        titled(
            "Hours",
            "<div class=cookie><h2>We use cookies</h2><button>Accept</button></div><p>Shut.",
        ),
        None,
    ),
    "a bug's title": (titled("Bug: file not found", "<p>It fails.</p>"), None),
    "a short page": (titled("Hours", "<p>Closed.</p>", NOINDEX), None),
}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind, pages in INTERSTITIALS.items() for name in pages]
)
def test_an_interstitial_is_recognised(kind, name):
    found = visit(*INTERSTITIALS[kind][name])
    assert (found.interstitial, found.is_shell, found.refresh_url) == (kind, False, None)


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_page_stays_as_it_is(name):
    found = visit(*ORDINARY[name])
    assert (found.interstitial, found.hides_content) == (None, False)
    assert found.card.title


@pytest.mark.parametrize(
    ("title", "body", "sent_to"),
    [
        ("Making sure you're not a bot!", "<h1>Making sure you're not a bot!</h1>", None),
        ("Gwirio", "<p>Llwytho.</p><script id=anubis_challenge></script>", None),
        ("Age verification", ADULT + "<img src=/bottle.jpg>", None),
        ("Pruning pears", WELSH_FORM, "/agecheck/12"),
        ("Ennen kuin jatkat", FINNISH, f"/consent?next={BACK}"),
        ("Unsupported browser", "<p>Please update your browser.</p>", None),
        ("Sign in", "<form><input type=password></form>", None),
    ],
)
def test_the_tags_of_the_real_page_make_the_card(title, body, sent_to):
    found = visit(titled(title, body, PAGE_TAGS), sent_to)
    assert (found.interstitial, found.hides_content, found.candidates) == (None, True, [])
    assert (found.card.title, found.card.description) == ("Pruning pears", "Do it in winter.")


@pytest.mark.parametrize(
    ("title", "path", "is_card"),
    [
        ("Is 21 years too old for a cat?", "polls/21-years-too-old", True),
        ("Is 21 years too old for a cat?", "notes/pears", False),
        ("Age check", "age-check", False),
    ],
)
def test_a_title_that_repeats_the_requested_url_makes_a_card(title, path, is_card):
    found = visit(titled(title, ADULT), url=f"https://orchard.test/{path}")
    assert (found.interstitial is None) == is_card


def test_the_text_of_an_interstitial_is_no_description():
    found = visit(titled("Just a moment", "<p>Checking your browser.</p>", tags(og_title="Pears")))
    assert (found.card.title, found.card.description) == ("Pears", None)


@pytest.mark.parametrize(
    "head",
    [
        tags(og_title="Orchard | Fine fruit", og_description="All about fruit."),
        tags(og_title="Fine fruit", og_description="All about fruit.", og_url="/"),
        tags(og_title="Are you over 18?", og_description="Please tell us."),
        tags(og_title="Cidre du Port", og_description="All about cider."),
    ],
)
def test_the_tags_of_the_site_or_of_the_interstitial_do_not(head):
    found = visit(titled("Age check | Cidre du Port", ADULT, head), "/over18")
    assert found.interstitial is Interstitial.AGE_GATE


@pytest.mark.parametrize(
    "body",
    [
        "<div>" * 25 + "<p>a" * 1000 + "<p>cookie<button>Accept</button>" * 100,
        "<div>" * 5000 + "<h1>Page not found</h1>",
        "<nav><header>" * 3000 + "<main><h1>404</h1>",
        "<div>" * 25 + "<img src=/a>" * 2000 + ADULT,
        "<a href=/a>" + "<input type=hidden name=next value=/a>" * 5000,
        "<p>" + "verif" * 230,
    ],
    ids=range(6),
)
def test_a_hostile_page_that_invites_every_check_fails_no_rule(body, caplog):
    assert visit(titled("Pears", body), f"/out?u={BACK}").card.title
    assert not caplog.records
