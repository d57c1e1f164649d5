"""The process that keeps a box's frontends and workers running."""
