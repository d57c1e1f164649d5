"""Ready-made cards: one template, served by `card=true`, `/1/card` and `/embed.js`."""
