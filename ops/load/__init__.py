"""Load on loopback: an origin, traffic for it, a driver that checks answers, and locust."""
