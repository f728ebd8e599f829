"""Plans and starts link scans, and reads and draws their results."""
