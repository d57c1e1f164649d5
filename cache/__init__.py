"""The cache, which is called the coffer. It stores bytes by key and knows nothing of embeds."""
