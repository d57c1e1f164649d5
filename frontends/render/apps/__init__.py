"""The replies and errors of the other APIs that apps speak, one module for each."""
