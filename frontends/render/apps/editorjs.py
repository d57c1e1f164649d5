"""The reply and the errors that Editor.js's link tool reads."""

from typing import Any
from urllib.parse import quote

from unfurld.errors import Cause, Failure
from unfurld.frontends.render.reply_fields import Fields, without_nulls
from unfurld.frontends.render.view import RecordView
from unfurld.frontends.web.formats import Format

# The tool puts an image's URL in CSS's `url()` unquoted, where these characters would end it.
_CSS_ESCAPES = str.maketrans({character: quote(character) for character in "()'\"\\ "})
# These failures are about the caller or the farm, so trying another link would not help.
_UNRELATED_TO_LINK = Cause.WRONG_KEY, Cause.FORBIDDEN, Cause.RATE_LIMITED, Cause.INTERNAL


class EditorJsFormat(Format, frozen=True, gc=False):
    def error_status(self, failure: Failure) -> int:
        """The tool asks its user for another link only if the status is 200."""
        cause = failure.cause
        link_is_at_fault = not (
            cause.is_bad_argument or cause.is_ours or cause in _UNRELATED_TO_LINK
        )
        return 200 if link_is_at_fault else failure.status

    def error_fields(self, failure: Failure, url: str | None) -> dict[str, Any]:
        return {"success": 0} | super().error_fields(failure, url)


def editorjs(view: RecordView) -> Fields:
    card = view.record.card
    meta: Fields = {
        "title": card.title,
        "description": view.shorten(card.description),
        "site_name": view.provider_name,
    }
    if card.thumbnail:
        meta["image"] = {"url": view.image_url(card.thumbnail.url).translate(_CSS_ESCAPES)}
    return {"success": 1, "link": view.url, "meta": without_nulls(meta)}
