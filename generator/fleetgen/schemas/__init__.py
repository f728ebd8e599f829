"""The JSON Schemas of every kind of file, and the check that gives a file's scalars their types."""
