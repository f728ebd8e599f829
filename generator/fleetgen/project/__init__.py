"""A project: its files, read and checked, and its defs resolved for each cluster."""
