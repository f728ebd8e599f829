"""What the API server refuses, and where the scheduler can put a pod."""
