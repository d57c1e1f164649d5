"""Reads changes from the watch store and fans them out to subscribers."""
