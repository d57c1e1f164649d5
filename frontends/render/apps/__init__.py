"""Replies and errors in the formats of APIs other than Embedly's, with one module for each."""
