"""Layers and per-cluster values in, typed clusters out, each value knowing where it was set."""
