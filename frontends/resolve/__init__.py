"""Resolves a URL to its record, from the cache or through a job for a worker."""
