"""Wraps each tier so that a slow or failing store never delays a request."""
