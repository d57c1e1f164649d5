"""The command line, the supervisor, and the tools for running and measuring a farm."""
