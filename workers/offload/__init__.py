"""Keeps CPU-bound work from blocking a worker's event loop."""
