"""The rules that know no engine and no cloud. Each file holds one family, and registers it when it is imported."""

from importlib import import_module
from pkgutil import iter_modules

from fleetgen.rules.registry import RULES
from fleetgen.rules.stages import CHECKS

for _family in iter_modules(__path__):
    import_module(f"{__name__}.{_family.name}")
for _name, _checks in CHECKS.items():
    RULES[_name].checks.update(_checks.split())
