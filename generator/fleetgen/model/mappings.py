"""Helpers for plain mappings."""

from collections.abc import Mapping
from typing import Any


def without_none(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """Drops None values at the top level only. Further down, null may mean something, as it does to Helm."""
    return {key: value for key, value in mapping.items() if value is not None}
