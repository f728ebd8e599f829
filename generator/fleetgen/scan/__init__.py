"""Starting a link scan on this machine, and reading its result."""
