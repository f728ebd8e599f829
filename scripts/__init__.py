"""Programs that maintain the project. Run them from its root: python -m scripts.NAME."""
