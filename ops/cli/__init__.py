"""The `unfurld` command line."""
