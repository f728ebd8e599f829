"""`advise`: the instance types, sizes and caps that cost least, and the edits that bring them."""
