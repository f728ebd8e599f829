"""Escapes each value for the kind of file that it is written to, so that templates need no filter for that."""
