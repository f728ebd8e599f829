"""Check and render CPU, GPU and TPU runner fleets for many clusters."""

__version__ = "2.0.0"
