"""One module for each `unfurld` command. Each defines a click command called `command`."""
