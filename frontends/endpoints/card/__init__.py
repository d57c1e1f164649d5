"""Serves cards to browsers: the page of `/1/card`, `/embed.js`, and the page of a player."""
