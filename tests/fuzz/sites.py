"""Fuzz targets for the site definitions: their URL rules, and their readers of replies."""

import json
from contextlib import suppress

import msgspec

from tests.fuzz import invariants
from unfurld.errors import Failure
from unfurld.records import Record
from unfurld.settings.embeds import EmbedSettings
from unfurld.sites.catalogue import all_sites, find_item, find_item_on_any_host
from unfurld.sites.model import Summary
from unfurld.sites.source_files import MAX_LINES, select_lines
from unfurld.urls import parse_target
from unfurld.workers.extract.data_types import Document
from unfurld.workers.pipeline.sites.merge import SourceResults, find_failure, merge
from unfurld.workers.providers.api_calls import DownloadedReply
from unfurld.workers.providers.quotas import Quotas

_SETTINGS, _QUOTAS = EmbedSettings(twitch_parents=("a.test",)), Quotas()
_URLS = [site.example for site in all_sites() if site.example] + [
    "https://google.de/url?q=https%3A%2F%2Fyoutu.be%2FaB3_-aB3_-a%3Fsi%3D1%26list%3DPL1%23t%3D5",
    "https://github.com/a/b/blob/main/c.py#L2C1-L3C4",
    "https://gist.github.com/7#file-a-L1",
    "https://superuser.com/a/5/6",
    "https://www.openstreetmap.org/?mlat=1.5&mlon=-2#map=16/1.5/-2",
]
_FIELDS = {"title": "Oars", "type": "rich", "html": "<p>Row</p><script></script>", "by": "a"}
_REPLY = _FIELDS | {
    "items": [_FIELDS | {"question_id": 5, "creation_date": 1}],
    "elements": [{"lat": 1, "lon": 2.5, "tags": {"name": "Quay"}}],
    "thread": {
        "post": {"author": {"labels": [{"val": "a"}]}, "record": {"createdAt": "2026-01-02"}}
    },
    "account": {"acct": "a"},
    "author": [{"given": "Ann"}],
    "files": {"a": {"content": "one\ntwo\nthree"}},
}
SITE_SEEDS = [f"{url}\n{json.dumps(_REPLY)}" for url in _URLS]


class _Client:
    """It answers every request with the same bytes."""

    settings = _SETTINGS

    def __init__(self, reply):
        self._reply = reply

    async def get(self, *_):
        return self._reply

    oembed = file = get

    async def optional(self, step):
        with suppress(Failure):
            return await step


def site(data):
    """The first line is a URL, and the rest is what its page and its APIs reply."""
    line, _, body = data.partition(b"\n")
    try:
        target = parse_target(line.decode(errors="replace"))
    except Failure:
        return
    assert parse_target(target.url).url == target.url
    assert len(select_lines({"": "a\n" * 50}, target.fragment)[1]) <= MAX_LINES
    if not (item := find_item(target.url) or find_item_on_any_host(target.url)):
        return
    form, reply = (
        item.form,
        DownloadedReply(200, Document(item.url, "text/plain", body), _QUOTAS, ""),
    )
    sources = SourceResults(item, form.from_url(item, _SETTINGS) if form.from_url else Summary())
    if form.from_fragment:
        form.from_fragment(item, target.fragment)
    if form.from_page:
        sources.from_page = form.from_page(item, reply.html)
    if api := form.api or form.fallback_api:
        client = _Client(reply)
        try:
            client.optional(api(item, client)).send(None)
        except StopIteration as done:
            sources.from_api = done.value
    if find_failure(sources) is None:
        record = Record(url=item.url, kind="html", card=merge(sources)[1].card, from_provider=True)
        msgspec.msgpack.encode(record)
        invariants.check_rendering(record, "maxwidth=300&callback=f")
