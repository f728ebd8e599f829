"""Tells a mistyped label from the label of another runner, which often differs as little: a100 and h100."""

import re
from collections.abc import Iterable

_WORDS = re.compile(r"[^\W\d_]+|\d+")


def meant(label: str, known: Iterable[str]) -> str | None:
    """The known label that differs from this one only in its separators, in one letter, or by a prefix."""
    words = _WORDS.findall(label)
    candidates = {other: _WORDS.findall(other) for other in known if other != label}
    mistyped = (other for other, theirs in candidates.items() if _is_mistyped(words, theirs))
    prefixed = (other for other in candidates if other.endswith((f"-{label}", f".{label}", f"_{label}")))
    return next(mistyped, None) or (min(prefixed, key=len, default=None) if len(words) > 1 else None)


def _is_mistyped(words: list[str], theirs: list[str]) -> bool:
    if len(words) != len(theirs):
        return "".join(words) == "".join(theirs)
    differing = [(ours, other) for ours, other in zip(words, theirs, strict=True) if ours != other]
    return not differing or (len(differing) == 1 and _is_one_letter_off(*differing[0]))


def _is_one_letter_off(word: str, other: str) -> bool:
    """Numbers and short words tell sizes and hardware apart, and so does the x of xlarge."""
    if not (word + other).isalpha() or word.lstrip("x") == other.lstrip("x"):
        return False
    same = next(n for n in range(len(word) + 1) if word[n : n + 1] != other[n : n + 1])
    ours, theirs = word[same:], other[same:]
    is_swapped = len(word) > 2 and ours[:2] == theirs[1::-1] and ours[2:] == theirs[2:]
    return is_swapped or (max(len(word), len(other)) > 3 and (ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:]))
