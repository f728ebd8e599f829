"""A project's files: finding them, reading them with positions, and editing them in place."""
