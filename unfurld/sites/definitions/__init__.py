"""Every `Site` that a module in this folder defines is found automatically."""
