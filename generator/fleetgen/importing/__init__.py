"""Turns the files that a team deploys into defs whose output is the same."""
