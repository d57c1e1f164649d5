"""`unfurld drill`: fault injection, overload and soak tests against a real farm."""
