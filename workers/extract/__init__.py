"""Metadata and article extraction from HTML. It does no I/O, so it can run in any process."""
