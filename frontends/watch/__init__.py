"""Watches keep URLs fresh, and live streams report their changes (see docs/watching.md)."""
