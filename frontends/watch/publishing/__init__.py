"""Writes the results of fetches to the watch store, where every box can read them."""
