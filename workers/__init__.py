"""The job loop, guarded fetching, and everything that reads what was fetched."""
