"""Outbound HTTP: the client, its SSRF guard, DNS, redirects and robots.txt."""
