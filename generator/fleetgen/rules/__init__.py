"""The rules that know no engine and no cloud. Each file holds one family, and registers it when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

# Any family may add checks to the rules that `stages` declares.
for _family in ("stages", *(module.name for module in iter_modules(__path__))):
    import_module(f"{__name__}.{_family}")
