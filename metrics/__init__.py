"""Metrics: how they are recorded, sent to statsd and shown in Graphite."""
