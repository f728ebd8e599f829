"""Check and render CPU, GPU and TPU runner fleets for many clusters."""

__version__ = "1.0.0"
