"""Writes what a folder lacks to be a project: a starter, or the settings for defs that exist."""
