"""A record as one caller sees it: the values that the endpoints have in common."""

from msgspec.structs import replace

from unfurld.frontends.access.origin_policy import FRAME_PATH
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render import embed_html
from unfurld.frontends.render.options import ImageOptions, RenderOptions
from unfurld.frontends.render.text import cut_to_chars, cut_to_words, name_of_host
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Embed
from unfurld.urls import Target, host_of, link_for, origin_of

FRAME_SANDBOX = (
    "allow-scripts allow-same-origin allow-popups allow-popups-to-escape-sandbox "
    "allow-presentation allow-forms"
)


class RecordView:
    def __init__(
        self,
        original_url: str,
        target: Target,
        answer: Resolved,
        options: RenderOptions,
        signer: Signer | None = None,
    ) -> None:
        self.original_url = original_url
        self.record = record = answer.record
        self.url = link_for(target, record.url, answer.redirects.hops)
        self.provider_name = record.card.site_name or name_of_host(host_of(record.url))
        self.provider_url = record.card.site_url or origin_of(record.url)
        self.target = target
        self.options = options
        self._signer = signer

    def shorten(self, description: str | None) -> str | None:
        if not description:
            return None
        if self.options.chars:
            return cut_to_chars(description, self.options.chars)
        return cut_to_words(description, self.options.words)

    def image_url(self, url: str, resized: bool = True) -> str:
        wanted = self.options.images
        if wanted is None or self._signer is None:
            return url
        if not resized:
            wanted = ImageOptions()
        path = "/1/display" if wanted.method == "plain" else f"/1/display/{wanted.method}"
        arguments = {
            "url": url,
            "width": wanted.width,
            "height": wanted.height,
            "grow": wanted.grow and "true",
            "color": wanted.color,
            "errorurl": wanted.error_url,
        }
        return self._signer.link(path, self.options.key_name, arguments) or url

    def media(self) -> Embed | None:
        """The record's own embed, unless the caller cannot take it."""
        card = self.record.card
        embed = card.embed
        if self.options.videosrc and (embed is None or embed.type == "photo"):
            embed = card.declared_player or embed
        return embed and self.present(embed, self.target.fragment)

    def present(self, embed: Embed, fragment: str = "", index: int | None = None) -> Embed | None:
        """`index` is the embed's place among those inside the article, if it is one of them."""
        if embed.type == "photo":
            return replace(embed, url=self.image_url(embed.url or self.url))
        embed = embed_html.fit(embed, self.options, fragment)
        if self.options.frame and (source := self._frame_url(embed, index)):
            return _framed(embed, source)
        return embed if self.options.scripts or not embed_html.needs_script(embed) else None

    def _frame_url(self, embed: Embed, index: int | None) -> str | None:
        options = self.options
        arguments = {
            "url": self.original_url,
            "embed": None if index is None else index + 1,
            "width": embed.width,
            "height": embed.height,
            "lang": options.lang,
        }
        for name in ("autoplay", "videosrc", "nostyle", "secure"):
            arguments[name] = "true" if getattr(options, name) else None
        return self._signer.link(FRAME_PATH, options.key_name, arguments) if self._signer else None


def _framed(embed: Embed, source: str) -> Embed | None:
    if embed_html.needs_script(embed) and not embed.height:
        return None
    attributes = {
        "class": "embedly-embed",
        "src": source,
        "width": str(embed.width or "100%"),
        "height": str(embed.height or "100%"),
        "frameborder": "0",
        "scrolling": "no",
        "sandbox": FRAME_SANDBOX,
        "allow": "autoplay; encrypted-media; fullscreen; picture-in-picture",
        "allowfullscreen": None,
    }
    return replace(embed, html=embed_html.start_tag("iframe", attributes) + "</iframe>")
