"""Recognises a credential, by its form or by the name that it is given.

Both miss some. That is why reports also leave out every literal variable and script: see `redaction`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from fleetgen.model.regex import regex

RULE = "plain-credential"
HINT = "revoke it, put the new one in a Secret, and name only the Secret here"

_FORMS = regex(  # each starts with a literal, which is what makes a search fast
    r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|xox[abprs]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}\b"
    r"|hf_(?<!\whf_)[A-Za-z0-9]{30,}|npm_(?<!\wnpm_)[A-Za-z0-9]{30,}|AIza[\w-]{35}|dckr_pat_[\w-]{20,}"
    r"|pypi-AgE[\w-]{30,}|AGE-SECRET-KEY-1\w{20,}|hooks\.slack\.com/services/[\w/]{20,}"
    r"|eyJ(?<!\weyJ)[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,}"
    r"|L(?<!\wL)S0tLS1CRUdJT[\w+/]{0,30}(?:UFJJVkFURSBLRV|BSSVZBVEUgS0VZ|QUklWQVRFIEtFW)[\w+/=\s]*"  # a key in base64
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----((?s:.*?))(?:-----END |\Z)"
)
_PASSWORDS = regex(
    r"://[^/\s:@]{0,200}:(?![0-9]{1,5}[/?#])([^\s\"',]{1,200})@(?!sha256:)|://([A-Za-z0-9]{24,200})@"
    r"|(?i:\bauthorization\W{1,4}(?:bearer|basic|token)|^bearer) +([^\s\"']{8,})"
    r"|\b(?:login\b[^\n|;&]{0,200}? -p[ =](?![0-9]{1,5}\b)|sshpass -p ?|mysql\w*+[^\n|;&]{0,200}? -p)[\"']?([^\s\"']+)"
    r"|\bcurl\b[^\n|;&]{0,200}? (?:-u|--user)[ =]?[\"']?[^\s:]{1,200}:([^\s\"']+)"
    r"|\b(?:echo|printf) +(?:-n +)?[\"']?([^\s\"'|]+)[\"']? *\|[^\n|]{0,200}--password-stdin"
)
"""Places in a URL, a header or a command where a password stands without a name."""
_ASSIGNMENT = regex(
    r"(?<![\w.-])(?P<name>[\w.-]{1,80}+)"
    r"(?=(?P<between>\\?[\"']?(?:,?\s+[\"']?value[\"']?: *| *= *|: +|:(?=\\?\")| +))"
    r"(?:\\?\"(?P<double>[^\"\n]{1,4096}?)\\?\"|'(?P<single>[^'\n]{1,4096})'|(?P<bare>[^\s\"']{1,4096})))"
)
_SEPARATOR = regex(r'[=\s"@]')
_SECRET_NAME = regex(
    r"(?:token|password|passwd|passphrase|(?:secret|access|api|private|licen[sc]e)_?key|client_?secret|secret_key_base"
    r"|(?:^|_)(?:pass|pwd|pw|pat|dockerconfigjson))$"
)
_VAGUE_NAME = regex(r"(?:secret|(?:^|_)(?:auth|creds|credentials?)|(?<!public)(?<!pub)_key)$")
"""Such a name may also hold the name of a Secret, a method or a cache's key."""
_RANDOM = regex(r"(?=.*[A-Z])(?=.*[a-z])(?=.*[0-9])(?=.*[^-_./]{8})\S{12,}")
_REFERENCE = regex(
    r"^(?:\$(?:[A-Z0-9_]+|[a-z0-9_]+|env:\w+)(?:\W|$)|%\w+%|@@?\w+@@?$|__\w+__$|<.*>$|#\{|`|ENC\[)|\$[({]|\{\{"
    r"|^(?:ref\+|[a-z0-9+]+://|(?:op|vault|file|arn)\W)|@\w*vault$"
    r"|^(?:--?[a-z-]*(?:=|$)|[0-9&]?[<>]|(?:en|dis)abled$|(?:required|optional|always|never|unused|unset|not-set)$)"
    r"|\.(?:txt|key|pem|p12|pfx|json|ya?ml|env|conf|gpg|asc)[;,]?$"
)
"""Text that stands for a value from elsewhere, or is a switch, a redirection or the name of a file."""
_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_PATH = regex(r"(?:[A-Z]:)?[\w.~-]*(?:[/\\][\w.-]+)+/?")
_NAMES_ANOTHER = regex(r"(?:^|_)(?:existing|checksum|hash|sha256)_")
_EXAMPLE = regex(
    r"(?i:your|example|sample|change_?-?(?:me|this)|replace|placeholder|insert|here$|todo|dummy|redacted|fake)"
    r"|(.)\1{4}|\.\.\.|^[A-Z]+(?:_[A-Z]+)+$|^\W*$|^[<\[]|^[A-Za-z_-]*[_-](?i:secret|token|pat|password)$"
)
_SHORTEST = 6
_KEYS_LINE = regex(r"(?m)^\s*((?=.*[a-z])(?=.*[A-Z])[A-Za-z0-9+/]{60,}=*)\s*$")


def is_credential(value: object, name: str = "") -> bool:
    """`name` is that of the key, the variable or the option that holds the value."""
    return type(value) in (str, int, float) and bool(_credentials(str(value), name))


def is_example(value: object, name: str = "") -> bool:
    """Whether a credential only shows where a real one goes, as `YOUR_TOKEN` and `ghp_xxxxxxxx` do."""
    return all(_EXAMPLE.search(text.strip()) and len(set(text)) < 40 for text in _credentials(str(value), name))


def masked(text: str, word: str = "") -> str:
    """Hides the credentials in a longer text. Without a `word` they become stars, so that a caret still lines up."""
    spans = [*_spans(text), *(found.span(1) for found in _KEYS_LINE.finditer(text))]
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        start = max(start, done)
        parts += text[done:start], re.sub(r"\S+", lambda run: word or "*" * len(run[0]), text[start:end])
        done = max(done, end)
    return "".join([*parts, text[done:]])


@lru_cache(maxsize=65536)  # a cluster's dump repeats most of its values
def _credentials(text: str, name: str) -> list[str]:
    if len(text) < _SHORTEST:
        return []
    return [text[start:end] for start, end in _spans(text)] or ([text] if _is_secret(name, text) else [])


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for found in _FORMS.finditer(text):
        yield found.span(found.lastindex or 0)
    if not _SEPARATOR.search(text):  # as in most values
        return
    for found in _PASSWORDS.finditer(text):
        if not _is_a_reference(found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)
    for found in _ASSIGNMENT.finditer(text):
        name, value, between = found["name"], found[found.lastindex or 0], found["between"]
        if between.isspace() and not name.startswith("--"):  # two words, and no option with its value
            continue
        if _is_secret(name, value) and not (found["bare"] and _is_prose_or_code(found)):
            yield found.span(found.lastindex or 0)


def _is_prose_or_code(assignment: re.Match[str]) -> bool:
    between, value = assignment["between"], assignment["bare"]
    if not between.endswith(" ") or "value" in between:
        return False
    before = assignment.string[max(assignment.start() - 2, 0) : assignment.start()]
    is_in_a_sentence = between.startswith(":") and re.fullmatch(r"\w ", before)
    is_code = re.search(r"[(\[]|^[a-z_]+(?:\.[a-z_]+)+$", value)
    return bool(value.rstrip(".,;").isalpha() or is_code or (is_in_a_sentence and _reads_as_words(value)))


def _is_a_reference(text: str) -> bool:
    return bool(_REFERENCE.search(text) or (_PATH.fullmatch(text) and (text[1:].islower() or _reads_as_words(text))))


def _reads_as_words(text: str) -> bool:
    """Random text changes between capitals, small letters and digits at about every second character."""
    words = _WORD.findall(text)
    return sum(map(len, words)) >= 3 * len(words)


def _is_secret(name: str, value: str) -> bool:
    words = _words_of_a_secret(name)
    if not words or len(value) < _SHORTEST or _is_a_reference(value):
        return False
    if _SECRET_NAME.search(words) and name not in ("secretKey", "PWD"):  # the name of a Secret's key, and a folder
        return True
    is_a_digest = re.fullmatch("[0-9a-f]{24,}", value) and not words.endswith("_key")
    return bool(is_a_digest or (_RANDOM.fullmatch(value) and not _reads_as_words(value)))


@lru_cache(maxsize=4096)
def _words_of_a_secret(name: str) -> str | None:
    """The name in snake case, if it may be that of a credential."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\W", "_", name).lower()
    may_be_one = (_SECRET_NAME.search(words) or _VAGUE_NAME.search(words)) and not _NAMES_ANOTHER.search(words)
    return words if may_be_one else None
