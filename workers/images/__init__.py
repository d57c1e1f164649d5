"""Measures, analyses and transforms untrusted images."""
