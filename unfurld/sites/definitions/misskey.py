"""Misskey, which runs on any host. Its tags have a note's text, and its title has the author."""

from unfurld.sites.model import Form, Site

MISSKEY = Site(
    name="Misskey",
    home="https://misskey-hub.net/",
    hosts=(),
    forms=(Form("/notes/[0-9a-z]{10,32}"),),
    example="https://misskey.io/notes/9bxaf592x6",
    author_in_title=r"(.+) \(@\w+(?:@[\w.-]+)?\)$",
)
