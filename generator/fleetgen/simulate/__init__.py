"""Placing runners on nodes, and replaying jobs against a fleet."""
