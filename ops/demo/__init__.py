"""A small invented site, for trying unfurld with no internet."""
