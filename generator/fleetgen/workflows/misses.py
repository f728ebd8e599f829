"""Why no runner matches a job, and what would."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fleetgen.model.regex import regex
from fleetgen.model.text import listed, nearest, quoted
from fleetgen.model.workload import RegisteredSet
from fleetgen.workflows.job import Job, Name
from fleetgen.workflows.routing import COMMON, DEFAULT_LABELS, Runners, group_key, is_hosted, is_retired

_WORDS = regex(r"[^\W\d_]+|\d+")


class Miss(NamedTuple):
    name: Name
    """The label or the group to change."""
    message: str
    hint: str
    is_near: bool
    """Whether it is a mistake, whatever other runners there may be."""


def misses(job: Job, runners: Runners) -> Iterator[Miss]:
    in_any_group = runners.having(job.labels)
    if job.group and (in_any_group or not job.labels):
        yield _in_other_group(job, job.group, in_any_group, runners)
        return
    own = [label for label in job.labels if runners.having([label])]
    if named := next((one for label in own for one in runners.having([label]) if one.name.lower() == label.key), None):
        yield _more_than_it_has(job, named)
        return
    lacking = [label for label in job.labels if label not in own and not runners.is_external(label)]
    if unknown := [one for one in lacking if one.key not in DEFAULT_LABELS and not is_hosted(one.key)]:
        yield from (_unknown_label(label, runners, is_alone=len(job.labels) == 1) for label in unknown)
    else:
        yield _not_together(job, own, runners)


def _external(runners: Runners) -> str:
    return f"if others provide it, add it to {runners.external_setting}"


def _in_other_group(job: Job, group: Name, sets: list[RegisteredSet], runners: Runners) -> Miss:
    groups = list(dict.fromkeys(one.group for one in sets))
    is_near = bool(label_meant(group_key(group), map(str.lower, groups)))
    if not job.labels:
        close = nearest(group.text, groups)
        hint = f"did you mean {quoted(close)}?" if close else _external(runners)
        return Miss(group, f"no scale set is in the group {quoted(group.text)}", hint, is_near)
    labels = listed(quoted(label.text) for label in job.labels)
    hint = f"name the group {listed(groups, 'or', limit=4)}, or none"
    return Miss(group, f"no scale set in the group {quoted(group.text)} has {labels}", hint, is_near)


def _more_than_it_has(job: Job, named: RegisteredSet) -> Miss:
    extra = [label for label in job.labels if label.key not in map(str.lower, named.labels)]
    names = listed((quoted(label.text) for label in extra), "or")
    message = f"a job needs one runner with all of its labels, and {named.name} does not have {names}"
    return Miss(extra[0], message, f"write runs-on: {named.name}", named.is_fully_known)


def _unknown_label(label: Name, runners: Runners, *, is_alone: bool) -> Miss:
    message = f"no runner has the label {quoted(label.text)}"
    if is_retired(label.key) and is_alone:
        hint = f"GitHub has retired this image; use a newer one, such as {label.key.partition('-')[0]}-latest"
        return Miss(label, message, hint, False)
    parts = re.findall(r"""[^\s,\[\]"']+""", label.text)
    is_a_list = label.text.startswith("[") or "," in label.text
    if is_a_list and any(one.lower() in (*runners.labels, *DEFAULT_LABELS) or is_hosted(one) for one in parts):
        hint = f"GitHub takes text for one label: write the list [{', '.join(parts)}], or pass JSON through fromJSON()"
        return Miss(label, message, hint, True)
    known = [*runners.labels, *(COMMON if is_alone else ["self-hosted"])]
    if meant := label_meant(label.key, known):
        return Miss(label, message, f"did you mean {quoted(meant)}?", True)
    close = None if runners.is_partial else nearest(label.key, known)
    hint = f"the nearest is {quoted(close)}; or, {_external(runners)}" if close else _external(runners)
    return Miss(label, message, hint, False)


def _not_together(job: Job, own: list[Name], runners: Runners) -> Miss:
    if len(job.labels) == 1:
        hint = f"a scale set has only its name and its labels, so name one; or, {_external(runners)}"
        return Miss(job.labels[0], f"no runner has the label {quoted(job.labels[0].text)}", hint, False)
    message = f"no runner has all of the labels {listed(quoted(label.text) for label in job.labels)}"
    if own and runners.having(own):
        extra = [label for label in job.labels if label not in own]
        hint = f"remove {listed(label.text for label in extra)}: a scale set has only its name and its labels"
        return Miss(extra[0], message, hint, False)
    hint = f"name one scale set or hosted runner; or, if others provide these, add them to {runners.external_setting}"
    return Miss(job.labels[0], message, hint, False)


def label_meant(label: str, known: Iterable[str]) -> str | None:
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
