"""The clouds' list prices, for Linux. `scripts/prices.py` writes the tables, and each is read when first needed."""

import gzip
from functools import cache
from pathlib import Path

DATES = {"ec2": "2026-07-20", "gce": "2026-07-30", "azure": "2026-06-18", "github": "2026-01-01"}


def table_file(table: str) -> Path:
    return Path(__file__).with_name(f"{table}.tsv.gz")


@cache
def _read(table: str) -> tuple[list[str], dict[str, str]]:
    heading, *lines = gzip.decompress(table_file(table).read_bytes()).decode().splitlines()
    return heading.split("\t")[1:], dict(line.split("\t", 1) for line in lines)


def regions(table: str) -> list[str]:
    return _read(table)[0]


def names(table: str) -> list[str]:
    return list(_read(table)[1])


@cache
def figures(table: str, name: str) -> dict[str, float]:
    """By region."""
    columns, rows = _read(table)
    cells = zip(columns, rows[name].split("\t"), strict=True) if name in rows else ()
    return {region: float(cell) for region, cell in cells if cell}
