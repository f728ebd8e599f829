"""From resolved clusters to the text of every file, checked and still in memory."""
