"""ARC's own rules. Each file holds one family, and registers it when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

for _family in iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
