"""Finds every bad interconnect link of a TPU slice, or every bad GPU pair of a node.

The files travel as the keys of a ConfigMap, so the package is flat, and needs only Python 3.10 and JAX.
"""
