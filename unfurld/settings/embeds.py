"""Providers, players and image analysis."""

from typing import Annotated

from unfurld.settings.base import Section, about


class EmbedSettings(Section, frozen=True, kw_only=True):
    analyse_images: Annotated[
        bool, about("Give the colours and entropy of an article's images.")
    ] = True
