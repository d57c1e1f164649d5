"""`/1/watch` and `/1/live` (see docs/watching.md)."""
