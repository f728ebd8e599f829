"""Models of GPU nodes: the class of each pair, and its nominal GB/s."""

from itertools import combinations

PAIRS = list(combinations(range(8), 2))
_DOUBLE = [(0, 3), (0, 4), (1, 2), (1, 5), (2, 3), (4, 7), (5, 6), (6, 7)]
_SINGLE = [(0, 1), (0, 2), (1, 3), (2, 6), (3, 7), (4, 5), (4, 6), (5, 7)]

MESH = dict.fromkeys(PAIRS, ("SYS", 9)) | dict.fromkeys(_DOUBLE, ("NV2", 48)) | dict.fromkeys(_SINGLE, ("NV1", 24))


def switched(gpus):
    return dict.fromkeys(combinations(range(gpus), 2), ("NV18", 370))


def bridged(gpus):
    return {(a, b): ("NV12", 250) if a // 2 == b // 2 else ("SYS", 18) for a, b in combinations(range(gpus), 2)}


def rows(node):
    gpus = range(max(b for _, b in node) + 1)
    return [" ".join("X" if a == b else node[min(a, b), max(a, b)][0] for b in gpus) for a in gpus]


def table(node):
    """As `nvidia-smi topo -m` prints it."""
    names = [f"GPU{index}" for index in range(len(rows(node)))]
    lines = ["\t\x1b[4m" + "\t".join([*names, "NIC0", "CPU Affinity", "NUMA Affinity"]) + "\x1b[0m"]
    for name, row in zip(names, rows(node), strict=True):
        lines.append("\t".join([name, *row.replace("X", "_X_").split(), "SYS", "0-15", "0"]).replace("_", " "))
    return "\n".join([*lines, "NIC0\t" + "SYS\t" * len(names) + " X ", "", "Legend:", "  X    = Self", ""])
