"""GitHub's `${{ }}` expressions, evaluated as far as they can be before a run."""
