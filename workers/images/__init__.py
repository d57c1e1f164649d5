"""Measuring, analysing and transforming images."""

import warnings

# Pillow warns of every flaw in every stranger's file.
warnings.filterwarnings("ignore", module=r"PIL\.")
