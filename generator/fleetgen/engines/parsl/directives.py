"""Parses the user's `#SBATCH` and `#PBS` lines, as far as they affect a block's size and lifetime."""

import re
from typing import NamedTuple

from fleetgen.model.regex import regex

_SHORT_OPTIONS = {
    "-N": "--nodes",
    "-n": "--ntasks",
    "-c": "--cpus-per-task",
    "-t": "--time",
    "-G": "--gpus",
    "-C": "--constraint",
}
_WORD = regex(r"""#.*|(?:"[^"]*"|'[^']*'|[^\s#])+""")
_NUMBER = "([0-9]{1,9})"


class GpuRequest(NamedTuple):
    option: str
    """As it was written."""
    type: str | None
    number: int
    is_total: bool
    """Whether `number` is for the whole block, and not for each node."""


def _words(text: str, prefix: str) -> list[str]:
    lines = (line.removeprefix(prefix) for line in text.split("\n") if line.startswith(prefix))
    words = (word for line in lines for word in _WORD.findall(line) if not word.startswith("#"))
    return [word.replace('"', "").replace("'", "") for word in words]


def sbatch_options(text: str) -> dict[str, str]:
    """The options by their long names. If one is given twice, the last wins."""
    options, words = {}, _words(text, "#SBATCH")
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if word.startswith("-"):
            name, value = word.partition("=")[::2] if word.startswith("--") else (word[:2], word[2:])
            options[_SHORT_OPTIONS.get(name, name)] = value or ("" if following.startswith("-") else following)
    return options


def pbs_resources(text: str) -> dict[str, str]:
    """The resources in `#PBS -l` lines."""
    lists = re.findall(r"(?<!\S)-l ?(\S+)", " ".join(_words(text, "#PBS")))
    return dict(resource.partition("=")[::2] for resources in lists for resource in resources.split(","))


def gpu_requests(options: dict[str, str]) -> list[GpuRequest]:
    """A block has one task on each node, so a task's GPUs are a node's."""
    found = []
    for name in ("--gres", "--gpus-per-node", "--gpus-per-task", "--gpus"):
        lead = "(?:gres[:/])?gpu(?::|$)" if name == "--gres" else ""
        for item in filter(None, options.get(name, "").split(",")):
            if match := re.fullmatch(rf"{lead}(?:(?![0-9]+$)([^:]+):?)?{_NUMBER}?", item):
                found.append(GpuRequest(f"{name}={item}", match[1], int(match[2] or 1), name == "--gpus"))
    return found


def clock_seconds(text: str) -> int | None:
    """Reads `[[HH:]MM:]SS`, and returns None for anything else."""
    if not re.fullmatch(rf"{_NUMBER}(:{_NUMBER}){{0,2}}", text):
        return None
    return sum(int(part) * unit for part, unit in zip(reversed(text.split(":")), (1, 60, 3600), strict=False))


def slurm_seconds(text: str) -> int | None:
    """Reads `--time`, where a lone number is minutes, and one after the days is hours. None means no limit."""
    if match := re.fullmatch(rf"{_NUMBER}-(.*)", text):
        clock = match[2] + ":0" * (2 - match[2].count(":"))
        return int(match[1]) * 86400 + (clock_seconds(clock) or 0) or None
    return clock_seconds(text if ":" in text else f"{text}:0") or None
