"""Checks of rendered objects: what the API server would refuse, and what differs from what was checked."""
