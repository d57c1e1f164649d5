"""HTTP itself: connections, requests, replies and routes. It knows nothing of embeds."""
