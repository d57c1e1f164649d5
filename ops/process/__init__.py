"""A farm's processes: their life cycle, settings and listening port, and the control client."""
