"""The HTTP layer: the server, requests and replies. It knows nothing about embeds."""
