"""Renders a record as a ready-made HTML card, for `card=true`, `/1/card` and `/embed.js`."""
