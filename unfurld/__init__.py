"""unfurld turns a URL into an embed: a preview card, a media player or the text of an article.

    unfurld.oembed("https://example.com/")["title"]
    unfurld.extract(url, content_format="markdown")["content"]

`Client` does the same for asynchronous code, for many URLs, or through a running farm.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
__all__ = ["Client", "Error", "Extract", "Oembed", "extract", "oembed"]

# Every process of a farm imports this package, so the library is imported only when it is used.
if TYPE_CHECKING:
    from unfurld.ops.library.public import Client, Error, Extract, Oembed, extract, oembed
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'unfurld' has no attribute {name!r}")
        return getattr(import_module("unfurld.ops.library.public"), name)

    def __dir__():
        return sorted({*globals(), *__all__})
