"""The CEL library, without its command line, which is nearly all of the time that its import takes."""

import logging
import sys
from types import ModuleType

_stand_in = ModuleType("cel.cli")
sys.modules.setdefault("cel.cli", _stand_in)
try:
    from cel.cel import Context, OptionalValue, Program, compile
    from cel.stdlib import EXTENSIONS
finally:
    if sys.modules["cel.cli"] is _stand_in:
        del sys.modules["cel.cli"]

logging.getLogger("cel").addHandler(logging.NullHandler())  # it logs each error that it also raises

__all__ = ["EXTENSIONS", "Context", "OptionalValue", "Program", "compile"]
