"""`unfurld drill`: a real farm under load is harmed, flooded and soaked, and then judged."""
