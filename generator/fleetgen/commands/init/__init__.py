"""`init`: a new project, or the settings for a fleet that was written for another generator."""

from fleetgen.commands.common.options import Directory


def command(directory: Directory = None) -> None:
    """Start a project, or write the fleetgen.yaml that an existing fleet needs. Changes none of your files."""
    from fleetgen.commands.init.printing import setup_report
    from fleetgen.scaffolding.import_hint import import_hint
    from fleetgen.scaffolding.setup import set_up

    setup = set_up(directory)
    print(*filter(None, [setup_report(setup), import_hint(setup)]), sep="\n\n")
