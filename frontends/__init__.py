"""HTTP: arguments, keys, rendering, and the dispatcher that talks to workers."""
