"""Amounts of CPU, memory, disk and devices, as Kubernetes writes them."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from msgspec import Struct

from fleetgen.errors import BadValueError
from fleetgen.model.regex import regex
from fleetgen.model.text import quoted

MIB = 2**20
GIB = 2**30

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: 1000**power for power, letter in enumerate("kMGTPE", 1)}
_FRACTIONS = {letter: Fraction(1, 1000**power) for power, letter in enumerate("mun", 1)}
_UNITS: dict[str, Fraction | int] = {"": 1, **_FRACTIONS, **_BINARY, **_DECIMAL}
_AMOUNT = regex(r"\+?([0-9]{1,24}(?:\.[0-9]{0,24})?|\.[0-9]{1,24})([eE][-+]?[0-9]{1,2})?\s*([A-Za-z]*)")
_LARGEST = 2**63 - 1


class Quantity(Struct, frozen=True):
    """An amount in thousandths, and its text in the unit that the user chose."""

    milli: int
    text: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.milli == other.milli

    def __hash__(self) -> int:
        return self.milli

    @property
    def whole(self) -> int:
        return -(-self.milli // 1000)

    def __str__(self) -> str:
        return self.text


def _split(text: str, example: str) -> tuple[str, str]:
    text = text.strip()
    found = _AMOUNT.fullmatch(text)
    if not found:
        fault = "is negative" if re.match(r"-[0-9.]", text) else "is not a quantity"
        raise BadValueError(f"{quoted(text)} {fault}", f"write a number with a unit, such as {example}")
    digits, exponent, unit = found.groups()
    if re.match(r"0[0-9]", digits):
        raise BadValueError(f"{quoted(text)} has a leading zero", "remove it: some readers take it for octal")
    if "." in digits:
        digits = ("0" + digits if digits[0] == "." else digits).rstrip("0").rstrip(".")
    return format(Decimal(digits + exponent).normalize(), "f") if exponent else digits, unit


def _quantity(number: str, unit: str) -> Quantity:
    amount = Fraction(number) * _UNITS[unit]
    if amount > _LARGEST:
        raise BadValueError(f"{number}{unit} is too large for Kubernetes", "check the number and its unit")
    return Quantity(math.ceil(amount * 1000), number + unit)


def _binary_unit(unit: str) -> str | None:
    spelt = unit.lower().removesuffix("b").capitalize()
    return spelt if spelt in _BINARY else None


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Quantity:
    number, unit = _split(text, "2, 500m or 4Gi")
    unit = unit if unit in _UNITS else _binary_unit(unit) or unit
    if unit not in _UNITS:
        raise BadValueError(f"{quoted(unit)} is not a unit", "use m, k, M, G, T or Ki, Mi, Gi, Ti")
    return _quantity(number, unit)


def parse_cpu(text: str) -> Quantity:
    number, unit = _split(text, "4 or 500m")
    if unit not in ("", "m"):
        raise BadValueError(f"{quoted(text)} is not a number of CPUs", "write it as 4, 0.5 or 500m")
    if (Fraction(number) * _UNITS[unit] * 1000).denominator != 1:
        raise BadValueError(f"{quoted(text)} is finer than Kubernetes counts", "round it to 1m (0.001 CPU)")
    return _quantity(number, unit)


def parse_container_cpu(text: str) -> Quantity:
    """Reads CPUs in a pod's resources, where the API server rounds up to 1m. A unit of size is still refused."""
    number, unit = _split(text, "4 or 500m")
    return _quantity(number, unit) if not unit or unit in _FRACTIONS else parse_cpu(text)


def parse_memory(text: str) -> Quantity:
    number, unit = _split(text, "16Gi")
    if spelt := _binary_unit(unit) or (unit if unit in _DECIMAL else None):
        return _quantity(number, spelt)
    if not unit and (number == "0" or Fraction(number) >= 16 * MIB):  # so large a number can only be bytes
        return _quantity(number, "")
    if unit == "m" and Fraction(number) >= 16_000 * MIB:  # as the API server writes 1.1Gi
        return _quantity(number, unit)
    if not unit:
        raise BadValueError(f"{number} has no unit, so it would be {number} bytes", f"write {number}Gi or {number}Mi")
    if unit == "m":
        raise BadValueError(f"{number}m is thousandths of a byte", f"write {number}Mi or {number}Gi")
    letter = unit[0].upper()
    if f"{letter}i" in _BINARY and unit[1:].lower() in ("", "b"):
        raise BadValueError(
            f"{quoted(text)} could count in 1024s or in 1000s",
            f"write {number}{letter}i (1024s) or {number}{letter.replace('K', 'k')} (1000s)",
        )
    raise BadValueError(f"{quoted(unit)} is not a unit of size", f"write {number}Gi or {number}Mi")


def parse_disk(text: str) -> Quantity:
    """A size in which a bare number means GiB."""
    number, unit = _split(text, "200 or 200Gi")
    return parse_memory(text if unit else f"{number}Gi")


def parse_volume_size(text: str) -> str:
    """Only refuses a number without a unit. Karpenter's own pattern checks the rest."""
    if text.isdigit():
        raise BadValueError(f"{text[:24]} has no unit", f"write {text[:24]}Gi")
    return text


@lru_cache(maxsize=64)
def parse_duration(text: str) -> float:
    """Seconds, from a bare number or from `5ms`, `90s`, `1h30m`."""
    seconds = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}
    number = r"[0-9]{1,9}(?:\.[0-9]{1,9})?"
    compact = text.strip().lower()
    if re.fullmatch(number, compact):
        return float(compact)
    part = rf"({number}) ?(us|ms|s|m|h|d) ?"
    if not re.fullmatch(f"(?:{part})+", compact):
        raise BadValueError(f"{quoted(text)} is not a duration", "write it as 5ms, 90s, 10m or 1h30m")
    return sum(float(amount) * seconds[unit] for amount, unit in re.findall(part, compact))
