"""Changes a project's files in place, and leaves all else in them as it is."""
