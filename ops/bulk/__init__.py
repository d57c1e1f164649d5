"""Bulk runs: `unfurld get` on a list of URLs, with one JSON line for each."""
