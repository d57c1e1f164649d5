"""Counters and timers, and their way to statsd and Graphite."""
