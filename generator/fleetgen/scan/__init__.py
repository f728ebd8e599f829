"""The link scan as seen from a workstation: planning it, rehearsing it, and reading what it found."""
