"""Database connections that the cache tiers and the watch stores share."""
