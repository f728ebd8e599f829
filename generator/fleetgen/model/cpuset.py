"""Sets of CPU ids, in the three spellings that tools use for them."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from fleetgen.errors import BadValueError, LimitError
from fleetgen.model.text import quoted

MAX_CPUS = 8192
_TOO_HIGH = (f"CPU ids must be below {MAX_CPUS:,}", "check the number: no machine has that many CPUs")
_MASK_HINT = 'write one bit mask per accelerator, decimal or with 0x: "0xff,0xff00"'


class CpuSet(Struct, frozen=True):
    bits: int = 0

    @classmethod
    def of(cls, cpus: Iterable[int]) -> "CpuSet":
        return cls(sum(1 << cpu for cpu in set(cpus)))

    def __iter__(self) -> Iterator[int]:
        return (cpu for cpu, bit in enumerate(reversed(f"{self.bits:b}")) if bit == "1")

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __contains__(self, cpu: int) -> bool:
        return bool(self.bits >> cpu & 1)

    def __or__(self, other: "CpuSet") -> "CpuSet":
        return CpuSet(self.bits | other.bits)

    def __and__(self, other: "CpuSet") -> "CpuSet":
        return CpuSet(self.bits & other.bits)

    def __sub__(self, other: "CpuSet") -> "CpuSet":
        return CpuSet(self.bits & ~other.bits)

    def __str__(self) -> str:
        """The cpulist, such as `0-3,8`."""
        runs = (run.span() for run in re.finditer("1+", f"{self.bits:b}"[::-1]))
        return ",".join(str(first) if end - first == 1 else f"{first}-{end - 1}" for first, end in runs)


class CpuMasks(Struct, frozen=True):
    """One set for each accelerator, as `accelerator_cpu_mask` writes them."""

    sets: tuple[CpuSet, ...]

    def __str__(self) -> str:
        return ",".join(hex(cpus.bits) for cpus in self.sets)


def parse_cpulist(text: str) -> CpuSet:
    bits = 0
    for part in text.split(","):
        found = re.fullmatch(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?", part)
        if not found:
            masks = "; bit masks go in accelerator_cpu_mask" if "0x" in text.lower() else ""
            raise BadValueError(f"{quoted(text)} is not a cpulist", f'write CPU ids and ranges: "0-7,16"{masks}')
        ends = found[1], found[2] or found[1]
        if any(len(end) > 8 or int(end) >= MAX_CPUS for end in ends):
            raise LimitError(*_TOO_HIGH)
        first, last = map(int, ends)
        if first > last:
            raise BadValueError(f"the range {first}-{last} runs backwards", f"write {last}-{first}")
        bits |= (1 << last + 1) - (1 << first)
    return CpuSet(bits)


def parse_masks(text: str) -> CpuMasks:
    return CpuMasks(tuple(_parse_mask(part.strip().lower()) for part in text.split(",")))


def _parse_mask(text: str) -> CpuSet:
    if len(text) > MAX_CPUS // 3:  # also keeps int() from its own limit on digits
        raise LimitError(*_TOO_HIGH)
    if not re.fullmatch(r"0x[0-9a-f]+|0|[1-9][0-9]*", text):
        if re.fullmatch(r"[0-9a-f]{8}", text):
            raise BadValueError(
                f"{quoted(text)} looks like a word of a sysfs mask, where commas separate 32 bits",
                "here a comma separates accelerators: join the words of each mask and put 0x in front",
            )
        if re.fullmatch(r"[0-9]+-[0-9]+", text):
            raise BadValueError(f"{quoted(text)} is a cpulist, not a mask", "put cpulists in accelerator_cpus")
        raise BadValueError(f"{quoted(text)} is not a bit mask", _MASK_HINT)
    bits = int(text, 0)
    if not bits:
        raise BadValueError(f"the mask {text} selects no CPU", "each bit is a CPU: CPU 0 is the mask 0x1")
    if bits.bit_length() > MAX_CPUS:
        raise LimitError(*_TOO_HIGH)
    return CpuSet(bits)
