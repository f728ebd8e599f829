"""`init`: a new project, or the settings for a fleet that was written for another generator."""
