"""Text to values that know where they were written, under the input limits."""
