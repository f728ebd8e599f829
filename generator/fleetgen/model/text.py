"""The words that messages are made of."""

import re
from collections.abc import Iterable

from fleetgen.model.regex import regex

_CONTROLS = regex("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = regex(r"[\\`*_\[\]<>|~#&!$@]|:(?=//)")


def printable(text: str) -> str:
    """Escapes control characters, so that the text is one line and cannot control a terminal."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def markdown(text: str) -> str:
    """One line that Markdown shows as it is, also inside a table."""
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def quoted(value: object, limit: int = 60) -> str:
    text = str(value)
    return f'"{text}"' if len(text) <= limit else f'"{text[:limit]}..."'


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], last: str = "and", limit: int = 12) -> str:
    """Items as a sentence names them: "a, b and c"."""
    words = [str(item) for item in items]
    if len(words) > limit:
        words[limit - 1 :] = [f"{len(words) - limit + 1} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def folded(name: str) -> str:
    """Removes case and separators from a name, so that maxRunners matches max_runners."""
    return re.sub(r"[-_ ]", "", name).lower()


def nearest(name: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name of which `name` is probably a misspelling."""
    from difflib import get_close_matches

    by_fold = {folded(candidate): candidate for candidate in known}
    close = get_close_matches(folded(name)[:100], by_fold, n=1, cutoff=cutoff)
    return by_fold[close[0]] if close else None


def suggestion(name: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """A hint for an unknown name: the nearest known one, or else the choices."""
    names = sorted(known)
    if close := nearest(name, names):
        return f"did you mean {quoted(close)}?"
    return otherwise or (f"choose from {listed(names, 'or', limit=30)}" if names else "none is defined")


def span(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    if (whole := round(seconds)) < 3600:
        return "{}m{:02}s".format(*divmod(whole, 60))
    return "{}h{:02}m".format(*divmod(round(seconds / 60), 60))
