"""The editing commands: changes that are spliced into a project's files, checked, and written all or none."""
