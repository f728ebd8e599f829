"""Keeps the built-in templates compiled beside the package's own bytecode, if it has any and that may be written."""

import os
import sys
from collections.abc import Container
from contextlib import suppress
from pickle import UnpicklingError

from jinja2.bccache import Bucket, FileSystemBytecodeCache

from fleetgen.cache import PACKAGE, key_of


class CompiledTemplates(FileSystemBytecodeCache):
    def __init__(self, cursor: str, of_the_site: Container[str]) -> None:
        """`cursor` names the syntax for which expressions are escaped."""
        super().__init__(os.path.join(PACKAGE, "render", "__pycache__"), f"{cursor}-%s.{sys.implementation.cache_tag}")
        self._of_the_site = of_the_site

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        return "" if name in self._of_the_site else super().get_cache_key(name)

    def get_source_checksum(self, source: str) -> str:
        return key_of(source)

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            if bucket.key:
                super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            if bucket.key:
                super().dump_bytecode(bucket)
