"""Measures, analyses and transforms untrusted images."""

import warnings

# Pillow warns about every flaw in a file, which would flood the log on untrusted input.
warnings.filterwarnings("ignore", module=r"PIL\.")
