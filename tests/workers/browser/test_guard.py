"""Whatever a page does, it reaches only what the guard allows, and leaves nothing behind."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support import needs
from tests.support.waiting import wait_until
from tests.workers.browser.support import ALLOWED, Listener, browser_config, shell

slow = pytest.mark.slow

# In these scripts, TARGET is the listener's URL and ADDRESS is its address and port.
WAYS_OUT = {
    "fetch": "fetch('TARGET', {mode: 'no-cors'})",
    "keepalive": "fetch('TARGET', {mode: 'no-cors', keepalive: true, method: 'POST', body: 'x'})",
    "redirect": "fetch('/redirect', {mode: 'no-cors'})",
    "second hop": "add('script', {src: '/two-redirects'})",
    "image": "add('img', {src: 'TARGET'})",
    "style sheet": "add('link', {rel: 'stylesheet', href: 'TARGET'})",
    "video": "add('video', {src: 'TARGET', preload: 'auto'})",
    "iframe": "add('iframe', {src: 'TARGET'})",
    "script in an iframe": "add('iframe', {src: '/frame'})",
    "script in a sandboxed iframe": "add('iframe', {src: '/frame', sandbox: 'allow-scripts'})",
    "object": "add('object', {data: 'TARGET'})",
    "form": "add('iframe', {name: 'f'}); add('form', {action: 'TARGET', target: 'f'}).submit()",
    "beacon": "navigator.sendBeacon('TARGET', 'x')",
    "beacon at the end": "onpagehide = () => navigator.sendBeacon('TARGET')",
    "link ping": "add('a', {href: '#', ping: 'TARGET'}).click()",
    "event source": "new EventSource('TARGET')",
    "WebSocket": "new WebSocket('ws://ADDRESS/')",
    "WebTransport": "new WebTransport('https://ADDRESS/').ready.catch(() => {})",
    "WebRTC": """const peer = new RTCPeerConnection({iceServers: [{urls: 'stun:ADDRESS'},
        {urls: ['turn:ADDRESS', 'turn:ADDRESS?transport=tcp'], username: 'a', credential: 'b'}]});
        peer.createDataChannel('x'); await peer.setLocalDescription()""",
    "worker": "new Worker('/escape.js')",
    "shared worker": "new SharedWorker('/escape.js')",
    "service worker": "navigator.serviceWorker.register('/escape.js').catch(() => {})",
    "prefetch": "add('link', {rel: 'prefetch', href: 'TARGET'})",
    "preload": "add('link', {rel: 'preload', as: 'script', href: 'TARGET'})",
    "preconnect": "add('link', {rel: 'preconnect', href: 'TARGET'})",
    "speculation rules": """add('script', {type: 'speculationrules', text: JSON.stringify(
        {prefetch: [{urls: ['TARGET']}], prerender: [{urls: ['TARGET']}]})})""",
    "pop-up": "open('TARGET'); add('a', {href: 'TARGET', target: '_blank'}).click()",
    "download": "add('a', {href: '/redirect', download: 'file'}).click()",
}
ADD = "const add = (tag, all) => document.body.appendChild(Object.assign(document.createElement(tag), all));"  # noqa: E501
ESCAPE = "fetch('TARGET', {mode: 'no-cors'}); new WebSocket('ws://ADDRESS/');"


@pytest.fixture
def listener():
    with closing(Listener()) as listener:
        yield listener


def page_that_tries(site, listener, ways):
    def aimed(text):
        return text.replace("TARGET", "http://ADDRESS/").replace("ADDRESS", listener.address)

    site.redirect(site.redirect(aimed("TARGET"), "/redirect"), "/two-redirects")
    site.file(aimed(ESCAPE), "text/javascript", "/escape.js")
    site.page("<script src='/escape.js'></script>", "/frame")
    attempts = "".join(f"{{ {WAYS_OUT[way]} }}" for way in ways)
    # The card is drawn last, so it shows that no attempt has stopped the script with an error.
    script = aimed(f"{ADD} {attempts} await sleep(500); draw('Tried')")
    return site.page(shell(script), headers={"Link": aimed("<TARGET>; rel=preconnect")})


@slow
@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_page_cannot_reach_a_forbidden_address(browser_farm, site, listener, way):
    assert browser_farm.oembed(page_that_tries(site, listener, [way]))["title"] == "Tried"
    assert not listener.contacts


def test_a_screenshot_cannot_reach_it_in_any_of_those_ways(browser_farm, site, listener):
    url = page_that_tries(site, listener, WAYS_OUT)

    assert browser_farm.get("/1/screenshot", url=url).status == 200
    assert site.hits(f"{site.base}/escape.js") >= 4  # The frames and the workers did start.
    assert not listener.contacts


@slow
def test_the_guard_also_holds_in_the_full_browser(start_farm, site, listener):
    config = browser_config(needs.program("chromium"))
    farm = start_farm("--browsers", "1", config=config, allow=ALLOWED)
    url = page_that_tries(site, listener, WAYS_OUT)

    assert farm.oembed(url)["title"] == "Tried"
    assert farm.get("/1/screenshot", url=url).status == 200
    assert not listener.contacts


@slow
@pytest.mark.parametrize(
    "way", ["WebSocket", "WebRTC", "prefetch", "pop-up", "download", "service worker"]
)
def test_the_listener_does_hear_from_a_browser_without_the_guard(site, listener, way):
    from playwright.sync_api import sync_playwright

    def visit():
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=needs.chromium()).new_page()
            page.goto(page_that_tries(site, listener, [way]))
            wait_until(lambda: listener.contacts)

    with ThreadPoolExecutor() as thread:  # Playwright must not share a thread with pytest's loop.
        thread.submit(visit).result()

    assert listener.contacts


@slow
def test_the_top_level_page_cannot_lead_to_a_forbidden_address(browser_farm, site, listener):
    target = f"http://{listener.address}/"
    by_script = site.page(shell(f"await sleep(50); location.assign('{target}' + '')"))

    assert browser_farm.get("/1/oembed", url=by_script).status == 404
    for url in by_script, site.redirect(target), target:
        assert browser_farm.get("/1/screenshot", url=url).status == 404
    assert not listener.contacts


@slow
def test_a_page_cannot_read_a_file(browser_farm, site, tmp_path):
    (file := tmp_path / "secret.js").write_text("window.secret = 'Read from a file'")
    to_file = site.redirect(file.as_uri())
    script = f"""{ADD} for (const src of ['{file.as_uri()}', '{to_file}']) {{
        add('script', {{src}}); add('iframe', {{src}});
        await fetch(src).then((reply) => reply.text()).then(eval, () => {{}});
    }}
    location.assign('{file.as_uri()}' + ''); await sleep(300); draw(window.secret || 'Refused')"""

    assert browser_farm.oembed(site.page(shell(script)))["title"] == "Refused"
    assert browser_farm.get("/1/screenshot", url=to_file).status == 500
    assert browser_farm.get("/1/screenshot", url=file.as_uri()).status == 400


def fetching(site, *urls):
    """A page whose title lists how many bytes it got from each URL."""
    return site.page(
        shell(f"""const sizes = [];
        for (const url of {json.dumps(urls)}) sizes.push(
            await fetch(url).then((reply) => reply.text()).then((text) => text.length, () => 'no'));
        draw('Got ' + sizes.join(' '))""")
    )


@slow
def test_host_rules_and_byte_limits_hold_for_a_pages_requests(browser_farm, site, start_site):
    denied = start_site("127.0.0.4")
    zipped = {"Content-Encoding": "gzip"}
    fits, too_large = (site.page(gzip.compress(b"x" * n), headers=zipped) for n in (10**6, 10**8))

    card = browser_farm.oembed(
        fetching(site, fits, too_large, denied.base, site.redirect(denied.base))
    )

    assert card["title"] == "Got 1000000 no no no"
    assert not denied.connections


@slow
def test_a_page_has_a_budget_of_requests_and_of_bytes(start_farm, site):
    config = browser_config(max_requests=3, max_download_bytes=50_000)
    farm = start_farm("--browsers", "1", config=config)
    small, large = site.page("x"), site.page("x" * 30_000)

    assert farm.oembed(fetching(site, *[small] * 4))["title"] == "Got 1 1 1 no"
    assert farm.oembed(fetching(site, large, large))["title"] == "Got 30000 no"


@slow
def test_credentials_go_only_with_a_page_of_their_own_host(browser_farm, site, start_site):
    private, cors = start_site("127.0.0.3"), {"Access-Control-Allow-Origin": "*"}
    own, foreign = (private.page("ok", headers=cors) for _ in range(2))
    public = site.page("ok", headers=cors)

    assert (
        browser_farm.oembed(fetching(private, own, private.redirect(public)))["title"] == "Got 2 2"
    )
    assert browser_farm.oembed(fetching(site, foreign))["title"] == "Got 2"

    assert "Authorization" in private.asked(own)[0]
    assert "Authorization" not in private.asked(foreign)[0]
    assert not any("Authorization" in headers for _, headers in site.requests)


def test_nothing_carries_over_to_the_next_job(browser_farm, site):
    cached = site.page("", headers={"Cache-Control": "max-age=600", "Set-Cookie": "http=1"})
    script = f"""const found = [document.cookie, localStorage.a, sessionStorage.a, window.name,
        ...await indexedDB.databases(), ...await caches.keys()].filter(Boolean);
    document.cookie = localStorage.a = sessionStorage.a = window.name = 'a=1';
    await new Promise((done) => (indexedDB.open('a').onsuccess = done));
    await caches.open('a'); await fetch('{cached}');
    draw(`Found ${{found.length}}, and kept ${{document.cookie}}`)"""

    titles = [browser_farm.oembed(site.page(shell(script)))["title"] for _ in range(2)]

    assert titles == ["Found 0, and kept a=1; http=1"] * 2
    assert [headers["Cookie"] for headers in site.asked(cached)] == ["a=1"] * 2
