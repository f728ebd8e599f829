"""Writes what a folder lacks to be a project: a starter, or the settings of a fleet that exists."""
