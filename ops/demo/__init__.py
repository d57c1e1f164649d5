"""A small fictional site, for trying unfurld without the internet."""
