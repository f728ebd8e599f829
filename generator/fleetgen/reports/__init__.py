"""Findings, capacity and removals as text and as data. Nothing here prints."""
