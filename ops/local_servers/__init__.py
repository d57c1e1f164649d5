"""Temporary servers on loopback, for the benchmarks, the drill and the tests."""
