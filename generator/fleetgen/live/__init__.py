"""Asks a live cluster whether it would take the output."""
