"""What machines have, and what fits on them."""
