"""Merges layers and picks per-cluster values, to give typed clusters whose values know where they were set."""
