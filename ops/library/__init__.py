"""The Python library. It runs a worker's pipeline and a frontend's renderers, or asks a farm."""
