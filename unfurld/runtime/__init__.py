"""What every unfurld process needs in order to run: sockets, logs, timers and tasks."""
