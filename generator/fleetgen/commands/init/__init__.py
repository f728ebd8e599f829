"""`init`: a new project, or the settings for a fleet that was written for another generator."""

from fleetgen.commands.common.options import Directory


def command(directory: Directory = None) -> None:
    """Start a project, or write the fleetgen.yaml that an existing fleet needs. Changes none of your files."""
    from fleetgen.commands.init.account import account
    from fleetgen.commands.init.pointer import pointer
    from fleetgen.commands.init.setup import set_up

    setup = set_up(directory)
    print(*filter(None, [account(setup), pointer(setup)]), sep="\n\n")
