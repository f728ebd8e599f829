"""Frozen, typed values that every later stage shares."""
