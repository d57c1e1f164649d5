import pytest

from tests.workers.extract.reading import PROSE, URL, card, page, tags
from unfurld.workers.extract.data_types import Interstitial

CHALLENGE, CONSENT, LOGIN = "a bot challenge", "a consent wall", "a login page"
NOINDEX = '<meta name="robots" content="noindex, nofollow">'
SHARED = tags(og_title="Orchard", og_description="All about fruit.", og_image="/logo.png")
PASSWORD = '<form><input name=user><input type="Password"><button>Log in</button></form>'
CHOICE = (
    "<p>We and our partners use cookies and data to deliver and maintain our services.</p>"
    "<form><button>Reject all</button><button>Accept all</button></form>"
)


def titled(title, body="", head=""):
    return page(f"<title>{title}</title>{head}", body)


@pytest.mark.parametrize(
    ("html", "url", "interstitial"),
    [
        (titled("Just a moment...", "<p>Checking your browser.</p>", NOINDEX), URL, CHALLENGE),
        (titled("Just a moment…", "<script>go()</script>"), URL, CHALLENGE),
        (
            titled("Attention Required! | Cloudflare", "<h1>Sorry, you have been blocked</h1>"),
            URL,
            CHALLENGE,
        ),
        (titled("Making sure you&#39;re not a bot!", "<p>Loading...</p>", SHARED), URL, CHALLENGE),
        (
            titled(
                "Pardon Our Interruption", "<p>Something made us think you were a bot.</p>" + PROSE
            ),
            URL,
            CHALLENGE,
        ),
        (titled("Chwileczkę...", "<script>window._cf_chl_opt={}</script>"), URL, CHALLENGE),
        (
            titled("orchard.test", "<p>Please enable JS and disable any ad blocker</p>"),
            URL,
            CHALLENGE,
        ),
        (
            titled("Orchard", "<h1>Verify you are human</h1><div class=g-recaptcha></div>"),
            URL,
            CHALLENGE,
        ),
        (
            titled(
                "Orchard",
                "<p>Please verify that you are a human to continue.</p><div class=h-captcha></div>",
            ),
            URL,
            CHALLENGE,
        ),
        (page("", '<iframe src="/_Incapsula_Resource?CWUDNSAI=1"></iframe>'), URL, CHALLENGE),
        (titled("Before you continue to Orchard", CHOICE), URL, CONSENT),
        (
            titled(
                "Bevor Sie zu Orchard weitergehen",
                "Cookies <input type=submit value='Alle akzeptieren'>",
            ),
            URL,
            CONSENT,
        ),
        (titled("Orchard", "<h1>We value your privacy</h1>" + CHOICE), URL, CONSENT),
        (titled("Orchard", CHOICE, SHARED), "https://consent.orchard.test/?next=a", CONSENT),
        (titled("Cookie consent", "<p>Choose cookies.</p><a href=/a>Continue</a>"), URL, CONSENT),
        (titled("Security check", "<p>Please solve this little puzzle.</p>"), URL, CHALLENGE),
        (titled("Please enable cookies", "<h1>Please enable cookies</h1>"), URL, CHALLENGE),
        (titled("Orchard Portal", PASSWORD), URL, LOGIN),
        (titled("Orchard", "<div id=app></div>", SHARED), f"{URL}/login?next=/a", LOGIN),
        (titled("Sign in", PASSWORD), URL, LOGIN),
        (
            titled("Sign in", PASSWORD, tags(og_title="Sign in", og_description="Members only.")),
            URL,
            LOGIN,
        ),
        (titled("Log in to Orchard · Orchard", PASSWORD, SHARED), URL, LOGIN),
        (
            titled("Log In ‹ My Blog — WordPress", PASSWORD),
            "https://orchard.test/wp-login.php",
            LOGIN,
        ),
        (titled("Orchard", "<h2>Please sign in to continue</h2>" + PASSWORD), URL, LOGIN),
        (titled("Orchard", PASSWORD), "https://orchard.test/users/sign_in?next=/a", LOGIN),
        (titled("Sign in - Orchard Accounts", "<form><input type=email></form>"), URL, LOGIN),
        (
            titled("Login • Orchard", "<div id=app></div>", SHARED),
            "https://orchard.test/login/",
            LOGIN,
        ),
        (
            titled("Anmelden", f"<nav>{'<a href=/a>A section</a> ' * 200}</nav>{PASSWORD}"),
            URL,
            LOGIN,
        ),
    ],
    ids=lambda value: value[28:80],
)
def test_an_interstitial_is_classified(html, url, interstitial):
    assert card(html, url).interstitial == Interstitial(interstitial)


@pytest.mark.parametrize(
    ("html", "url"),
    [
        (titled("Just a moment", PROSE * 5), URL),
        (titled("Just a moment", "<p>A poem about waiting.</p>"), URL),
        (
            titled("Just a Moment", "", tags(og_title="Just a Moment", og_description="A song.")),
            URL,
        ),
        (titled("How bot checks work", "<p>They ask you to verify you are human.</p>"), URL),
        (titled("Access Denied", "<h1>Access Denied</h1><p>A novel by Ada Pell.</p>"), URL),
        (titled("Access denied: a history of locks", PROSE), URL),
        (
            titled(
                "Pears", '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'
            ),
            URL,
        ),
        (titled("Contact", "<form><div class=g-recaptcha></div></form>"), URL),
        (titled("Pears", f'<div class="cookie-banner">{CHOICE}</div><h1>Pears</h1>'), URL),
        (titled("Pears", f"<h1>We value your privacy</h1>{CHOICE}<h1>Pears</h1>{PROSE * 2}"), URL),
        (titled("Cookies", f'{PROSE}<div class="cookie-banner">{CHOICE}</div>'), URL),
        (titled("Consent", PROSE), "https://orchard.test/wiki/consent"),
        (
            titled("Pears", f"<aside><h2>Log in</h2>{PASSWORD}</aside><h1>Pears</h1><p>Ripe.</p>"),
            URL,
        ),
        (titled("Pears", f"<div><h2>Log in</h2>{PASSWORD}</div>{PROSE}"), URL),
        (titled("How to build a login form", PROSE + PASSWORD), URL),
        (titled("Sign in with Orchard", PROSE), URL),
        (titled("Login - Encyclopedia", PROSE * 5), "https://orchard.test/wiki/Login"),
        (titled("Login - Manual", PROSE), "https://orchard.test/docs/login"),
    ],
    ids=lambda value: value[28:80],
)
def test_a_page_that_only_mentions_or_carries_one_is_not_an_interstitial(html, url):
    assert card(html, url).interstitial is None


def test_the_refresh_of_a_challenge_is_not_followed():
    found = card(titled("Just a moment...", head='<meta http-equiv=refresh content="0;url=/c">'))
    assert (found.interstitial.value, found.refresh_url) == (CHALLENGE, None)
