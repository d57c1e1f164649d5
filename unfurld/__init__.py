"""unfurld turns a URL into an embed. This package holds what its parts share."""

__version__ = "0.2.0"
