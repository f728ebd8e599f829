"""Finds and reads the files that a team deploys with other tools, for `lint`, `import` and `diff --against`."""
