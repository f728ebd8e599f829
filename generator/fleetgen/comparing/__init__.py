"""What differs in meaning between two states of a project, or between its output and other tools' files."""
