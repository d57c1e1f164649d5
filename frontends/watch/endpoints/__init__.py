"""The HTTP endpoints `/1/watch` and `/1/live`."""
