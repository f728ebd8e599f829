"""Renders resolved clusters to the text of every file. The texts are checked, and stay in memory."""
