"""Reads text into values that know where they were written, and enforces the input limits."""
