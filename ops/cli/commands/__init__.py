"""One module per `unfurld` command, each holding a click command named `command`."""
