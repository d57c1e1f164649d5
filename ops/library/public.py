"""The names that the `unfurld` package exports."""

from unfurld.ops.library.client import Client
from unfurld.ops.library.error import Error
from unfurld.ops.library.functions import extract, oembed
from unfurld.ops.library.results import Extract, Oembed

__all__ = ["Client", "Error", "Extract", "Oembed", "extract", "oembed"]
