"""Keeping a value a value in every kind of file, with no filter for a template's author to forget."""
