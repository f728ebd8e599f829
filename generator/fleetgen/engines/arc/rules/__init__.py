"""The rules that know ARC: its chart, its controller, the container hooks and GitHub."""
