"""Rebuilds the tables of prices from a folder of figures: `python -m scripts.prices ../shared/data/prices`."""

import csv
import gzip
import sys
from pathlib import Path

from fleetgen.costs.tables import table_file

_SOURCES = {
    "ec2": "ec2-on-demand",
    "ec2-factors": "ec2-region-factors",
    "gce": "gce-on-demand",
    "gce-spot": "gce-spot",
    "gce-disks": "gce-disks",
    "azure": "azure-on-demand",
    "github": "github-runners",
}


def _table(source: Path) -> str:
    """A row for each name, and a column for each region."""
    rows: dict[str, dict[str, str]] = {}
    with source.open(encoding="utf-8") as file:
        _, *records = csv.reader(file)
    for *place, name, figure in records:
        rows.setdefault(name, {})[place[-1] if place else "all"] = f"{float(figure):.6g}"
    regions = sorted({region for row in rows.values() for region in row})
    lines = [["", *regions], *([name, *(row.get(region, "") for region in regions)] for name, row in rows.items())]
    return "".join("\t".join(line) + "\n" for line in lines)


def tables(folder: Path) -> dict[Path, str]:
    return {table_file(name): _table(folder / f"{source}.csv") for name, source in _SOURCES.items()}


if __name__ == "__main__":
    for path, text in tables(Path(sys.argv[1])).items():
        path.write_bytes(gzip.compress(text.encode(), mtime=0))
