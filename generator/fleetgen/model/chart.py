"""A Helm chart that installs runners, as far as is needed to find its releases in a repository."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Chart(NamedTuple):
    name: str
    kinds: dict[str, str]
    """The `apiVersion` of each kind of object that only this chart renders."""
    telling_key: str
    """A value that each of its releases needs, and that no other chart has."""
    credential_key: str
    typical_keys: frozenset[str]
    words: tuple[str, ...]
    """A file that has none of these, and not the chart's name, has none of its releases."""
    older_group: str
    older_kinds: tuple[str, ...]
    """The API group and the kinds with which runners were installed before there was this chart."""
    are_its_values: Callable[[Any, bool], bool]
    """Judges a document that nothing names. The flag says whether the user named its file."""

    def is_at(self, address: str) -> bool:
        return names_chart(address, self.name)


def names_chart(address: str, chart: str) -> bool:
    """Goes by the last part of the address, so the chart may come from a mirror, a folder or an archive."""
    name = address.rstrip("/").rpartition("/")[2].partition("@")[0].partition(":")[0]
    return name == chart or (name.endswith(".tgz") and name.removeprefix(f"{chart}-")[:1].isdigit())
