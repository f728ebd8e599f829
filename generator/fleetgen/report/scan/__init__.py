"""A link scan's plan, progress and result, in the terminal and as a map."""
