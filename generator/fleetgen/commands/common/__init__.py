"""What several commands share: options, and printing findings and tables."""
