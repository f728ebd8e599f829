"""GitHub workflows held against the fleet: files, to the jobs that they can start, to the runners that take those."""
