"""Starts a frontend, worker or scheduler as a process, and reloads its settings."""
