"""Runs the definitions in `unfurld/sites/`: it fetches for them and merges what they report."""
