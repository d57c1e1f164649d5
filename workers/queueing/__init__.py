"""Fair queueing for everything that a worker's callers share, and the timeouts around it."""
