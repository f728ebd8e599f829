"""Speed, measured as ratios. Run from the project's root: python -m benchmarks.NAME."""
