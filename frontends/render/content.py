"""Renders an article's stored HTML for one caller."""

import re
from html import escape, unescape

from unfurld.frontends.render.view import RecordView

_IMAGE_SRC = re.compile(r'(?<=<img src=")[^"]+')  # The sanitiser always writes this form.


def article_content(view: RecordView) -> str | None:
    html = view.article.content
    if not (html and view.options.images):
        return html
    return _IMAGE_SRC.sub(lambda src: escape(view.image_url(unescape(src[0]), resized=False)), html)
