from base64 import b64encode

import pytest

from tests.workers.extract.reading import PROSE, page
from tests.workers.extract.visiting import PAGE_TAGS, SITE_TAGS, titled, visit

TARGET = "https://news.test/ferry?a=1&b=2"
QUOTED = "https%3A%2F%2Fnews.test%2Fferry%3Fa%3D1%26b%3D2"
LINK = f'<a href="{TARGET}">Continue</a>'
OUT = f"https://orchard.test/out?u={QUOTED}"


def script(code):
    return f"<script>{code.replace('URL', TARGET)}</script>"


@pytest.mark.parametrize(
    "code",
    [
        'window.location.replace("URL");',
        "location.href='URL'",
        "document.location = `URL`\nvar a = 1",
        "top.location.assign( 'URL' )",
        r'window.opener = null; location.replace("https:\/\/news.test\/ferry?a=1\u0026b=2")',
        'var to = "URL";\nwindow.location.href = to;',
        'location.href = "URL" + location.hash;',
        'setTimeout(function () { window.location = "URL"; }, 3000);',
        'setTimeout(() => location.href = "URL", 500)',
        """setTimeout("location.href='URL'", 1000)""",
        'window.onload = function() { location.replace("URL") }',
        'document.addEventListener("DOMContentLoaded", () => { location.href = "URL" });',
        '(function(){ try { location.replace("URL") } catch (e) {} })()',
        'function go() { location.href = "URL" }\nsetTimeout(go, 2 * 1000)',
        '<!--\n// It\'s moved.\nif (a) { b() }\nlocation.href = "URL";\n//-->',
        'var n = 5; setInterval(function () { if (--n < 1) location.href = "URL" }, 1000)',
        'location.href = "app://open"; location.href = "URL"',
    ],
)
def test_a_script_that_navigates_at_once_is_followed(code):
    assert visit(titled("Redirecting", head=script(code))).refresh_url == TARGET


@pytest.mark.parametrize(
    "code",
    [
        'button.onclick = function () { location.href = "URL" }',
        'button.addEventListener("click", () => location.href = "URL")',
        '$(function () { $("#a").click(function () { location.href = "URL" }) })',
        'function go() { location.href = "URL" }',
        'function go() { location.href = "URL" }\nbutton.addEventListener("click", go)',
        'const menu = { go() { location.href = "URL" } }',
        'if (isMobile) location.href = "URL"',
        'if (top != self) {\n top.location = "URL" }',
        'if (a) { b() } else { location.href = "URL" }',
        'token || (location.href = "URL")',
        '(function () { if (token) return; location.href = "URL" })()',
        'setTimeout(function () { location.href = "URL" }, 30 * 60 * 1000)',
        '// location.href = "URL"',
        '/* location.href = "URL"; */',
        """log("location.href = 'URL';")""",
        'setInterval(function () { if (paid) location.href = "URL" }, 1000)',
        'location.href = "URL" + id',
        'var to = "URL"; to += id; location.href = to',
        'var location = "URL"',
        'event.location = "URL"',
        'location.href == "URL"',
        'location.href = "javascript:go()"',
        'location.href = "#top"',
    ],
)
def test_other_scripts_are_not(code):
    found = visit(titled("Pears", "<p>Ripe.</p>", script(code)))
    assert (found.refresh_url, found.card.title) == (None, "Pears")


JUMP = script('location.href = "URL"')
FRAME = f'<frame src="{TARGET}">'


@pytest.mark.parametrize(
    ("html", "url"),
    [
        (f"<title>Moved</title><body onload=\"location.href='{TARGET}'\">", None),
        (titled("Please wait...", JUMP), None),
        (titled("", script('if (a) top.location = "URL"; else location = "URL"')), None),
        (titled("Aros", f"<h1>Aros</h1>{LINK}<a href=https://help.test/>Help</a>"), OUT),
        (titled("Aros", LINK + script('if (!isBot) location.href = "URL"')), None),
        (titled("Rhybudd", LINK), f"https://orchard.test/jump/{QUOTED}"),
        (titled("Rhybudd", LINK), f"https://orchard.test/out/{TARGET}"),
        (titled("Short", f"<p>Please enable JavaScript to be redirected.</p>{JUMP}"), None),
        (titled("Rhybudd", f"<p>Rydych yn gadael.</p>{LINK}<a href=/>Yn ôl</a>"), OUT),
        (titled("Orchard", f"<h1>Check this link</h1>{LINK}", SITE_TAGS), OUT),
        (titled("Orchard", f"<p>即将离开</p><p>{TARGET}</p><button>继续</button>"), OUT),
        (titled("Away", LINK), "https://orchard.test/go?https://news.test/ferry?a=1%26b=2"),
        (titled("Away", f'<img src=/warn.png><form action="{TARGET}"><button>Weiter'), OUT),
        (titled("Away", LINK), f"https://orchard.test/out?u={b64encode(TARGET.encode()).decode()}"),
        (titled("Orchard", f"<p>You are now leaving Orchard.</p>{LINK}"), None),
        (f'<title>Club</title><frameset rows="100%,*">{FRAME}<frame src=/blank></frameset>', None),
        (f'<frameset cols="200,*"><frame src=/menu>{FRAME}</frameset>', None),
        (
            f'<frameset rows="80,*"><frame src=/top><frameset cols="20%,80%"><frame src=/m>{FRAME}',
            None,
        ),
        (titled("Club", f'<iframe src="{TARGET}" width=100% height=100%></iframe>'), None),
        (titled("Blog", '<iframe src="/ferry?a=1&amp;b=2"></iframe>'), "https://news.test/naru"),
    ],
)
def test_a_page_that_only_leads_on_is_followed(html, url):
    assert (visit(html, url=url) if url else visit(html)).refresh_url == TARGET


@pytest.mark.parametrize(
    ("html", "url"),
    [
        (titled("Pears", PROSE * 2 + JUMP), None),
        (titled("Pears", JUMP, PAGE_TAGS), None),
        (titled("Pears", script('if (isMobile) location.href = "URL"')), None),
        (titled("Pears", script('if (a) location = "/in"; else if (b) location = "/in"')), None),
        (titled("Whois", LINK), f"https://orchard.test/whois/{QUOTED}"),
        (titled("Speed report", f"<h1>Report</h1>{LINK}<table><tr><td>Size<td>2 MB"), OUT),
        (titled("Thanks", f"<p>You are being sent a receipt.</p>{LINK}"), None),
        (titled("Pears", f"<button onclick=\"location.href='{TARGET}'\">Go</button>"), None),
        (titled("Pears", f"<script type=text/plain>location.href = '{TARGET}'</script>"), None),
        (titled("Pears", f"<p>See this.</p>{LINK}"), None),
        (titled("Leaving Orchard", f"<p>I have a new blog.</p>{LINK}"), None),
        (titled("Pears", PROSE * 3 + LINK), OUT),
        (titled("Pears", "<p>Ripe.</p><a href=/>Home</a>"), OUT),
        (titled("Pears", LINK, PAGE_TAGS), OUT),
        (titled("Share", f"<form><textarea></textarea></form>{LINK}"), OUT),
        (titled("Pears", LINK), f"https://orchard.test/pears?ref={QUOTED}"),
        (titled("Talk", "<iframe src=https://tube.test/embed/1 width=100% height=100%>"), None),
        (titled("Talk", "<iframe src=https://tube.test/v/1 height=100% allowfullscreen>"), None),
        (titled("Talk", "<iframe src=/v/1 width=560 height=315></iframe>"), None),
        (titled("Map", "<iframe src=https://maps.test/1></iframe>"), None),
        (titled("Report", "<iframe src=/report.pdf></iframe>"), None),
        (titled("Pears", "<h1>Pears</h1><iframe src=/chart></iframe>"), None),
        (titled("Pears", f"{PROSE}<iframe src=/chart height=100%></iframe>"), None),
        (titled("Pears", "<iframe src=/a></iframe><iframe src=/b></iframe>"), None),
        (titled("Pears", "<iframe src=/count width=0 height=0></iframe>"), None),
        (titled("Pears", "<iframe src=/post></iframe>", PAGE_TAGS), None),
        (titled("Pears", "<iframe src=/notes/pears></iframe>"), None),
    ],
)
def test_a_page_with_something_of_its_own_stays(html, url):
    found = visit(html, url=url) if url else visit(html)
    assert (found.refresh_url, found.interstitial) == (None, None)


@pytest.mark.parametrize(
    "code",
    ["{" * 4000 + "location='/a'", "'\\" * 2400 + "location", "/*" * 2400 + "location",
     "location=a;" * 400, "setTimeout('" * 400 + "location", "\n" * 4000 + "{location='/a'}",
     "function a(){location='/a'}" + " a" * 2000],
    ids=range(7),
)  # fmt: skip
def test_a_hostile_script_fails_no_rule(code, caplog):
    assert visit(page(script(code) * 30)).refresh_url is None
    assert not caplog.records
