import json
from html import escape

from playwright.sync_api import expect


class Playground:
    """A page object for the playground."""

    def __init__(self, page, address):
        self.page = page
        self.errors, self.console, self.requests = [], [], []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("console", lambda message: self.console.append(message.text))
        page.on("request", lambda request: self.requests.append(request.url))
        self.url = page.get_by_label("URL", exact=True)
        self.key = page.get_by_label("API key")
        self.card = page.get_by_role("article")
        self.title = self.card.get_by_role("link")
        self.picture = self.card.locator("div > img")
        self.entries = page.locator(".entries li")
        self.live = page.get_by_role("switch", name="Live")
        self.connection = page.locator("#connection")
        self.failure = page.get_by_role("alert")
        self.why = page.get_by_role("region", name="Why")
        self.summary = page.locator("#summary")
        self.curl = page.locator("#curl")
        self.events = page.locator("#events li")
        page.goto(address)

    def unfurl(self, url):
        self.url.fill(url)
        self.url.press("Enter")
        self.page.wait_for_selector("body:is([data-state=shown], [data-state=failed])")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def choose(self, **options):
        self.page.locator("#options").evaluate("details => details.open = true")
        for name, value in options.items():
            control = self.page.locator(f"[name={name}]")
            if value is True:
                control.check()
            elif control.evaluate("control => control.localName") == "select":
                control.select_option(value)
            else:
                control.fill(value)

    def lookups(self):
        return [url for url in self.requests if "/1/explain" in url]

    def json(self, endpoint):
        self.page.get_by_role("tab", name=endpoint).click()
        document = self.page.get_by_role("region", name="JSON")
        expect(document).to_contain_text("{")
        return json.loads(document.text_content())


def tagged(**properties):
    """A page with these Open Graph tags."""
    return "".join(
        f'<meta property="og:{name}" content="{escape(value)}">'
        for name, value in properties.items()
    )


def feed(*titles, link="http://127.0.0.1/entry"):
    items = "".join(
        f"<item><guid>{escape(title)}</guid><title>{escape(title)}</title><link>{link}</link></item>"
        for title in titles
    )
    return f'<rss version="2.0"><channel><title>Log</title>{items}</channel></rss>'


def replace(site, url, body="", **options):
    site.page(body, url.removeprefix(site.base), **options)
