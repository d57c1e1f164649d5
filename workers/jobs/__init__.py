"""Decides which jobs a worker accepts, and runs them."""
