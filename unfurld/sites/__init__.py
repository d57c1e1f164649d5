"""What unfurld knows about the most-pasted sites. Only this package may name a host.

Each file in `definitions/` describes one site, or a few that are alike. The code here does no I/O,
so frontends use it as well as workers. `workers/sites/` does the fetching.
"""
