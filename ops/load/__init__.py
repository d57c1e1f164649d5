"""Load generation on loopback: a synthetic origin, traffic for it, and drivers that send it."""
