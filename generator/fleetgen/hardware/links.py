"""The `links` of a machine def, from the table that `nvidia-smi topo -m` prints."""

from fleetgen.runtime.linkscan.classes import parse_classes, rows_of_table


def links_key(table: str) -> dict[str, str | list[str]]:
    """Gives one class if all pairs are alike. If the table names none, it gives nothing, and a scan asks the node."""
    rows = rows_of_table(table)
    try:
        classes = set(parse_classes("/".join(rows), len(rows)).values())
    except ValueError:
        return {}
    return {"links": rows if len(classes) > 1 else classes.pop()} if classes else {}
