"""Puts a deadline, circuit breakers and queues around a tier, so that it cannot delay requests."""
