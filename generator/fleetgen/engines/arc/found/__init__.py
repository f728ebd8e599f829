"""Scale sets in files that fleetgen did not write, for `lint`, `import` and `diff --against`."""
