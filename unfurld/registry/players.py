"""The earlier home of `player_controls`, for modules that still import it from here."""

from unfurld.sites.catalogue import player_controls

__all__ = ["player_controls"]
