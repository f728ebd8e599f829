"""What nodes cost, in US dollars. None is not known, and is never added up as 0."""
