"""This package remains only until the library imports from `render.options`."""
