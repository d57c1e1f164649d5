"""The steps that turn a URL into a record or a transformed image."""
