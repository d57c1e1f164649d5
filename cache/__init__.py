"""The coffer and its tiers. They know keys and bytes, not embeds."""
