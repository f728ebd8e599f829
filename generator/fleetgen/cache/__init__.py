"""One cache, by content. It never changes an answer: without it, or with a damaged one, a run is only slower.

It holds data only, never code. This module is on the path of every run, so it imports little.
"""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from hashlib import sha256

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
MOST_BYTES, MOST_ENTRIES = 8 << 20, 1000
"""For each of the 16 folders that the entries are spread over. Past either, those that were used longest ago go."""
_folder: str | None = None
_sizes: dict[str, list[int]] = {}


def switch_on() -> None:
    """Only the command line does this. A folder that a pull request or another user could write to is not used."""
    global _folder
    usual = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = os.path.abspath(os.environ.get("FLEETGEN_CACHE_DIR") or os.path.expanduser(f"{usual}/fleetgen"))
    with suppress(OSError):
        if not (_is_in_a_checkout(folder) or _is_in_a_checkout(os.path.realpath(folder))):
            os.makedirs(entries := f"{folder}/entries", mode=0o700, exist_ok=True)
            status = os.stat(entries)
            _folder = entries if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None


def is_on() -> bool:
    return _folder is not None


def is_no_input(path: str) -> bool:
    """Whether a path is in the cache, or in the package, which is part of every key."""
    return path.startswith((f"{_folder}/", f"{PACKAGE}/"))


def _checkouts_around(path: str) -> Iterator[str]:
    while True:
        is_marked = any(os.path.lexists(os.path.join(path, name)) for name in (".git", "clusters.yaml"))
        if is_marked or path == os.environ.get("GITHUB_WORKSPACE"):
            yield path
        if path == (path := os.path.dirname(path)):
            return


def _is_in_a_checkout(folder: str) -> bool:
    """Some people keep their home in git. That does not count while they work in another repository."""
    home, current = os.path.expanduser("~"), next(_checkouts_around(os.getcwd()), None)
    return any(top != home or current in (home, None) for top in _checkouts_around(folder))


def key_of(*parts: bytes | str) -> str:
    """A key for a result that depends on `parts`, and on the program that works it out."""
    digest = sha256(_program())
    for part in parts:
        content = part if isinstance(part, bytes) else part.encode(errors="surrogatepass")
        digest.update(b"%d:" % len(content))
        digest.update(content)
    return digest.hexdigest()


@cache
def _program() -> bytes:
    """Installs from git share a version, so this has the package's files. No edit can keep a file's time of change."""
    facts: list[object] = [sys.version]
    for entry in sys.path:
        with suppress(OSError):
            facts += sorted(name for name in os.listdir(entry or ".") if name.endswith(".dist-info"))
    templates = f"{PACKAGE}/templates"  # a checkout keeps them at its top
    waiting = [PACKAGE] if os.path.isdir(templates) else [PACKAGE, f"{PACKAGE}/../../templates"]
    while waiting:
        for file in sorted(os.scandir(waiting.pop()), key=lambda file: file.name):
            if not file.is_dir():
                facts.append((file.path, (status := file.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns))
            elif file.name != "__pycache__":
                waiting.append(file.path)
    return sha256(ascii(facts).encode()).digest()


def load(key: str) -> bytes | None:
    if _folder is None:
        return None
    try:
        with open(path := f"{_folder}/{key[0]}/{key}", "rb") as file:
            seal, packed = file.read(32), file.read(MOST_BYTES)
    except OSError:
        return None
    if seal != _seal(key, packed):
        return None
    with suppress(OSError):
        os.utime(path)
    return zlib.decompress(packed)


def store(key: str, content: bytes) -> None:
    if _folder is None or len(packed := zlib.compress(content, 1)) > MOST_BYTES // 2:
        return
    with suppress(OSError):
        _make_room(folder := f"{_folder}/{key[0]}", len(packed))
        with open(draft := f"{folder}/{key}.{os.urandom(4).hex()}", "xb") as file:
            file.write(_seal(key, packed) + packed)
        os.replace(draft, f"{folder}/{key}")


def _seal(key: str, packed: bytes) -> bytes:
    return sha256(key.encode() + packed).digest()


def _make_room(folder: str, size: int) -> None:
    """The drafts of killed runs age like any other entry."""
    sizes = _sizes.get(folder)
    if sizes is None or len(sizes) >= MOST_ENTRIES or sum(sizes) + size > MOST_BYTES:
        os.makedirs(folder, exist_ok=True)
        files = sorted((file.stat().st_mtime, file.stat().st_size, file.path) for file in os.scandir(folder))
        sizes = _sizes[folder] = [size for _, size, _ in files]
        if len(sizes) >= MOST_ENTRIES or sum(sizes) + size > MOST_BYTES:
            while sizes and (len(sizes) > MOST_ENTRIES // 2 or sum(sizes) > MOST_BYTES // 2):
                os.unlink(files[-len(sizes)][2])
                del sizes[0]
    sizes.append(size + 32)
