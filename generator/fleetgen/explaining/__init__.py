"""Where each value of a runner or a fleet came from."""
