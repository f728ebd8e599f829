"""The first two stages: a project's files, read and checked against their schemas."""
