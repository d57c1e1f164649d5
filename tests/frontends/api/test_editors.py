"""CKEditor 4 and Editor.js, unmodified, in Chromium. `.ci/install-clients` installs them."""

import json
import mimetypes
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.frontends.api.conftest import article
from tests.frontends.playground.conftest import FLAGS
from tests.support.needs import TOOLS, chromium, missing

pytestmark = pytest.mark.slow

PACKAGES = TOOLS / "editors/node_modules"


class PackageFiles(dict):
    """A site's routes, which fall back on the files of the installed npm packages."""

    def get(self, path):
        file = PACKAGES / urlsplit(path).path.lstrip("/")
        if not file.is_file():
            return super().get(path)
        content_type = f"{mimetypes.guess_type(file)[0]}; charset=utf-8"
        return lambda exchange: exchange.reply(
            file.read_bytes(), headers={"Content-Type": content_type}
        )


@pytest.fixture(scope="module")
def browser():
    if not PACKAGES.exists():
        missing("npm's ckeditor4 and @editorjs/link")
    path = chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def open_app(browser, site):
    """Open a page on an origin other than the farm's, as an app's page would be."""
    site.routes = PackageFiles()
    with browser.new_page() as page:

        def start(html):
            page.goto(site.page(f"<!doctype html>{html}"))
            return page

        yield start


@pytest.fixture
def ckeditor(open_app, keyed):
    config = {
        "extraPlugins": "embed",
        "embed_provider": f"{keyed.base}/key/for-cards/1/oembed?url={{url}}&callback={{callback}}",
        "versionCheck": False,
        "plugins": "wysiwygarea,toolbar",
    }
    page = open_app(
        '<script src="/ckeditor4/ckeditor.js"></script><textarea id="text"></textarea>'
        f'<script>CKEDITOR.replace("text", {json.dumps(config)})</script>'
    )

    def embed(url):
        page.locator(".cke_button__embed").click()
        page.get_by_role("dialog").get_by_role("textbox").fill(url)
        page.locator(".cke_dialog_ui_button_ok").click()
        return page

    return embed


def test_ckeditor_embeds_a_card_for_a_page(ckeditor, origin):
    url = origin.page(article(origin))
    page = ckeditor(url)
    embedded = page.frame_locator(".cke_wysiwyg_frame").locator(".cke_widget_element")

    expect(embedded).to_contain_text("The tide turns twice a day")
    saved = page.evaluate("CKEDITOR.instances.text.getData()")
    assert all(part in saved for part in (f'href="{url}"', "Tide tables", "<img ", "style="))
    assert "for-cards" not in saved


def test_ckeditor_embeds_a_player_for_a_video(ckeditor, origin, site):
    player = site.page("A film")
    page = ckeditor(origin.embed(html=f'<iframe src="{player}"></iframe>'))

    expect(page.frame_locator(".cke_wysiwyg_frame").locator("iframe")).to_have_attribute(
        "src", player
    )


@pytest.fixture
def editorjs(open_app, keyed):
    """The key is in a header, so the browser sends a CORS preflight first."""
    config = {"endpoint": f"{keyed.base}/editorjs", "headers": {"Authorization": "Bearer s3cret"}}
    page = open_app(
        f"""<div id="editorjs"></div>
        <script src="/@editorjs/editorjs/dist/editorjs.umd.js"></script>
        <script src="/@editorjs/link/dist/link.umd.js"></script>
        <script>window.editor = new EditorJS({{
            tools: {{linkTool: {{class: LinkTool, config: {json.dumps(config)}}}}},
            data: {{blocks: [{{type: "linkTool", data: {{}}}}]}},
        }})</script>"""
    )

    def link(url):
        page.locator(".link-tool__input").fill(url)
        page.keyboard.press("Enter")
        return page

    return link


def test_editor_js_shows_and_saves_a_link_s_preview(editorjs, origin):
    url = origin.page(article(origin))
    page = editorjs(url)

    expect(page.locator(".link-tool__title")).to_have_text("Tide tables")
    expect(page.locator(".link-tool__description")).to_contain_text("The tide turns")
    saved = page.evaluate("editor.save()")["blocks"][0]["data"]
    assert saved["link"] == url
    image = f'url("{saved["meta"]["image"]["url"]}")'
    expect(page.locator(".link-tool__image")).to_have_css("background-image", image)


def test_editor_js_asks_for_another_link_if_the_page_is_missing(editorjs, origin):
    page = editorjs(origin.base + "/missing")

    expect(page.get_by_text("try the other one")).to_be_visible()
