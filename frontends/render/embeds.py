"""Chooses a record's embed, and adapts it to the caller's options or puts it in our own frame."""

from msgspec.structs import replace

from unfurld.frontends.access.origin_policy import FRAME_PATH
from unfurld.frontends.render import embed_html
from unfurld.frontends.render.fragment_embeds import fragment_embed
from unfurld.frontends.render.view import RecordView
from unfurld.records import Embed

FRAME_SANDBOX = (
    "allow-scripts allow-same-origin allow-popups allow-popups-to-escape-sandbox "
    "allow-presentation allow-forms"
)


def main_embed(view: RecordView, *, in_frame: bool = False) -> Embed | None:
    """Return the record's player or photo, unless the caller's options rule it out."""
    card, options = view.record.card, view.options
    embed, fragment = card.embed, view.url.partition("#")[2]
    if view.record.from_provider:
        embed = fragment_embed(view.record, fragment) or embed
    if options.videosrc and (embed is None or embed.type == "photo"):
        embed = card.declared_player or embed
    if embed and embed.without_script and (in_frame or options.frame or not options.allow_scripts):
        embed = embed.without_script
    return embed and adapt(view, embed, fragment)


def adapt(
    view: RecordView, embed: Embed, fragment: str = "", index: int | None = None
) -> Embed | None:
    """Apply the caller's options. `index` is given for an embed inside the article."""
    if embed.type == "photo":
        return replace(embed, url=view.image_url(embed.url or view.url))
    embed = embed_html.apply_options(embed, view.options, fragment)
    if view.options.frame and (frame_url := _frame_url(view, embed, index)):
        return _wrap_in_iframe(embed, frame_url)
    return embed if view.options.allow_scripts or not embed.needs_script else None


def _frame_url(view: RecordView, embed: Embed, index: int | None) -> str | None:
    if view.signer is None:
        return None
    options = view.options
    arguments = {
        "url": view.original_url,
        "embed": None if index is None else index + 1,
        "width": embed.width,
        "height": embed.height,
        "lang": options.lang,
        "render": None if options.browser is None else str(options.browser).lower(),
    }
    for name in ("autoplay", "videosrc", "nostyle", "secure"):
        arguments[name] = "true" if getattr(options, name) else None
    return view.signer.signed_url(FRAME_PATH, options.key_name, arguments)


def _wrap_in_iframe(embed: Embed, frame_url: str) -> Embed | None:
    if embed.needs_script and not embed.height:
        return None  # The script would set the height, but it cannot resize the frame around it.
    html = embed_html.iframe_tag(
        frame_url,
        embed.width,
        embed.height,
        scrolling="no",
        sandbox=FRAME_SANDBOX,
        allow="autoplay; encrypted-media; fullscreen; picture-in-picture",
        allowfullscreen=None,
    )
    return replace(embed, html=html)
