"""A view model: a record adapted to one caller's URL and options, for any endpoint to render."""

from msgspec.structs import replace

from unfurld.frontends.access.origin_policy import FRAME_PATH
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render import embed_html
from unfurld.frontends.render.options import ImageOptions, RenderOptions
from unfurld.frontends.render.text import site_name_from_host, truncate_chars, truncate_words
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Article, Embed
from unfurld.urls import Target, host_of, link_for, origin_of

FRAME_SANDBOX = (
    "allow-scripts allow-same-origin allow-popups allow-popups-to-escape-sandbox "
    "allow-presentation allow-forms"
)
_NO_ARTICLE = Article()


class RecordView:
    def __init__(
        self,
        original_url: str,
        target: Target,
        resolved: Resolved,
        options: RenderOptions,
        signer: Signer | None = None,
    ) -> None:
        self.original_url, self.target, self.options = original_url, target, options
        self.resolved, self._signer = resolved, signer
        self.record = record = resolved.record
        self.article = record.article or _NO_ARTICLE
        self.url = link_for(target, record.url, resolved.redirects.hops)
        self.provider_name = record.card.site_name or site_name_from_host(host_of(record.url))
        self.provider_url = record.card.site_url or origin_of(record.url)

    def shorten(self, description: str | None) -> str | None:
        if not description:
            return None
        if self.options.chars:
            return truncate_chars(description, self.options.chars)
        return truncate_words(description, self.options.words)

    def image_url(self, url: str, resized: bool = True) -> str:
        """Return a signed `/1/display` URL if the caller wants images proxied, or else `url`."""
        images = self.options.images
        if images is None or self._signer is None:
            return url
        if not resized:
            images = ImageOptions()
        path = "/1/display" if images.method == "plain" else f"/1/display/{images.method}"
        arguments = {
            "url": url,
            "width": images.width,
            "height": images.height,
            "grow": images.grow and "true",
            "color": images.color,
            "errorurl": images.error_url,
        }
        return self._signer.signed_url(path, self.options.key_name, arguments) or url

    def main_embed(self) -> Embed | None:
        """Return the record's player or photo, unless the caller's options rule it out."""
        card = self.record.card
        embed = card.embed
        if self.options.videosrc and (embed is None or embed.type == "photo"):
            embed = card.declared_player or embed
        return embed and self.adapt(embed, self.target.fragment)

    def adapt(self, embed: Embed, fragment: str = "", index: int | None = None) -> Embed | None:
        """Apply the caller's options. `index` is given for an embed inside the article."""
        if embed.type == "photo":
            return replace(embed, url=self.image_url(embed.url or self.url))
        embed = embed_html.apply_options(embed, self.options, fragment)
        if self.options.frame and (frame_url := self._frame_url(embed, index)):
            return _wrap_in_iframe(embed, frame_url)
        return embed if self.options.allow_scripts or not embed_html.needs_script(embed) else None

    def _frame_url(self, embed: Embed, index: int | None) -> str | None:
        if self._signer is None:
            return None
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
        return self._signer.signed_url(FRAME_PATH, options.key_name, arguments)


def _wrap_in_iframe(embed: Embed, frame_url: str) -> Embed | None:
    if embed_html.needs_script(embed) and not embed.height:
        return None  # The script would set the height, but it cannot resize the frame around it.
    attributes = {
        "class": "embedly-embed",
        "src": frame_url,
        "width": str(embed.width or "100%"),
        "height": str(embed.height or "100%"),
        "frameborder": "0",
        "scrolling": "no",
        "sandbox": FRAME_SANDBOX,
        "allow": "autoplay; encrypted-media; fullscreen; picture-in-picture",
        "allowfullscreen": None,
    }
    return replace(embed, html=embed_html.start_tag("iframe", attributes) + "</iframe>")
