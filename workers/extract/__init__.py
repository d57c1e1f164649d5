"""Metadata and article extraction from HTML. It does no I/O, so it can run in any process.

`card` and `article` are the entry points. Both apply the rules in `fields`, and `card` asks
`body_kinds` whether the body is real content. The modules beside these folders are what they share,
such as the parser, the parsed page and the way that rules are tried.
"""
