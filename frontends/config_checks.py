"""Finds mistakes in the API's settings that would otherwise show only in failed requests."""

from unfurld.cache.tiers import effective_tiers, scheme_of
from unfurld.errors import Cause, Failure, OperatorError
from unfurld.frontends.endpoints.openapi import argument_names
from unfurld.frontends.render.options import check_frames_are_served, parse_options
from unfurld.frontends.watch.stores import mongodb_url
from unfurld.frontends.web.query import parse_arguments, parse_bool, parse_seconds
from unfurld.settings import Settings
from unfurld.settings.api import ApiSettings
from unfurld.wire import MAX_WAIT_SECONDS

# These arguments cannot have a default, since only the caller knows its URLs and reply format.
_NO_DEFAULT = {"url", "urls", "uri", "callback", "format"}


def check_key_defaults(api: ApiSettings) -> None:
    for key in api.keys:
        try:
            _check_arguments(key.default_query, api)
        except Failure as failure:
            raise OperatorError(f"api.keys: the defaults of {key.name!r}: {failure}") from None


def _check_arguments(query: str, api: ApiSettings) -> None:
    arguments = parse_arguments(query)
    if unusable := sorted(arguments.keys() - (argument_names(api) - _NO_DEFAULT)):
        raise Failure(
            Cause.BAD_REQUEST, f"{unusable[0]} is not an argument that may have a default"
        )
    parse_bool(arguments, "force")
    parse_seconds(arguments, "wait", MAX_WAIT_SECONDS)
    # This endpoint is the one that reads every rendering argument, `group` included.
    if parse_options("iframely", arguments, max_side=api.max_image_side).frame:
        check_frames_are_served(bool(api.frame_url))


def config_warnings(settings: Settings) -> list[str]:
    """Describe the settings that work on a single box, but would fail on several."""
    shares_a_tier = any(scheme_of(tier.url).shared for tier in effective_tiers(settings))
    if settings.api.signing_secret or not (shares_a_tier or mongodb_url(settings)):
        return []
    return [
        "api.signing_secret is not set, but this box uses a store that boxes can share. Each box "
        "makes its own secret, and refuses the image and frame URLs that the others sign. "
        "Give every box the same api.signing_secret."
    ]
