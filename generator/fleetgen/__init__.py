"""Check and render CPU, GPU and TPU runners for many clusters."""

__version__ = "3.0.0"
