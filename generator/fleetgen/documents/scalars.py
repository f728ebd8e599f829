"""Turns a scalar's text into a typed value, either for a schema's type or by YAML's own rules."""

import math
import re
from typing import Any

from fleetgen.documents.node import YamlNode
from fleetgen.errors import BadValueError
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

_TRUE = {"true", "yes", "on", "y"}
_FALSE = {"false", "no", "off", "n"}
_DECIMAL = regex(r"[-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][-+]?[0-9]{1,3})?")
_LARGEST_MODE = 0o777
_CORE: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}


def parse_boolean(text: str) -> bool:
    word = text.strip().lower()
    if word not in _TRUE and word not in _FALSE:
        raise BadValueError(f"{quoted(text)} is not true or false", "write true or false")
    return word in _TRUE


def parse_number(text: str) -> float:
    text = text.strip()
    if not _DECIMAL.fullmatch(text) or not math.isfinite(float(text)):
        raise BadValueError(f"{quoted(text)} is not a number", "write plain digits, such as 8 or 0.5")
    if re.match(r"[-+]?0[0-9]", text):
        raise BadValueError(
            f"{text} has a leading zero, so some readers take it for octal",
            f"write {float(text):g} if that is what you mean",
        )
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def parse_integer(text: str) -> int:
    if not _DECIMAL.fullmatch(text.strip()) or (number := parse_number(text)) != int(number):
        raise BadValueError(f"{quoted(text)} is not a whole number", "write plain digits, such as 8")
    return int(number)


def parse_file_mode(text: str) -> int:
    """Reads a file mode as Kubernetes does: octal after `0` or `0o`, and otherwise decimal."""
    text = text.strip()
    usual = "write it in octal with a leading zero, such as 0644"
    octal = re.fullmatch(r"0[oO]?([0-7]{1,30})", text)
    if not octal and not re.fullmatch(r"\+?(0|[1-9][0-9]{0,29})(\.0*)?", text):
        raise BadValueError(f"{quoted(text)} is not a file mode", usual)
    mode = int(octal[1], 8) if octal else parse_integer(text)
    if mode <= _LARGEST_MODE:
        return mode
    digits = octal[1] if octal else str(mode)
    if not re.fullmatch(r"0*[0-7]{3,4}", digits):
        raise BadValueError(f"{text} is above the largest file mode, 0777 (511 in decimal)", usual)
    meant = int(digits, 8)
    kept = meant & _LARGEST_MODE
    hint = f"write 0{kept:03o}, or {kept} in decimal"
    if kept != meant:
        raise BadValueError(f"{text} is above 0777, and Kubernetes sets no setuid, setgid or sticky bit", hint)
    raise BadValueError(f"{text} has no leading zero, so it is decimal and above the largest file mode, 0777", hint)


def core_value(node: YamlNode) -> Any:
    """A scalar by YAML 1.2's core rules. Numbers that JSON cannot hold stay text."""
    text: str = node.value
    if not node.plain:
        return text
    if text in _CORE:
        return _CORE[text]
    if re.fullmatch(r"0x[0-9a-fA-F]{1,30}|0o[0-7]{1,30}", text):
        return int(text, 0)
    if _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return text


def core_data(node: YamlNode) -> Any:
    """A raw tree as plain data, by YAML 1.2's core rules."""
    if isinstance(node.value, dict):
        return {key: core_data(inner) for key, inner in node.value.items()}
    if isinstance(node.value, list):
        return [core_data(inner) for inner in node.value]
    return core_value(node) if isinstance(node.value, str) else None
