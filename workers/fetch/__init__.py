"""Guarded HTTP: who may be dialled, one transfer, and a chain of redirects."""
